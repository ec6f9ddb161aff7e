"""Models: yardsticks, the neighborhood formula and learned weights."""
