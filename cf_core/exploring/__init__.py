"""Views of the data and of a fitted model, as tables that pages and notebooks can draw."""
