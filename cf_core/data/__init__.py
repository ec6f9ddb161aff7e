"""Ratings, their sparse views, ids and splits."""
