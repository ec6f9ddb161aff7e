"""The scores that order a list, and the choice of its top."""
