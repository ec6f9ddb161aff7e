"""Scoring models on held-out ratings: metrics, verdicts, breakdowns and tuning."""
