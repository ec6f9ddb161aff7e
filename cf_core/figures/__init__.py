"""Plotly figures: each is a function of a result, for pages, reports and notebooks alike."""
