"""Item- and user-based collaborative filtering that can explain every number."""

import lazy_loader

__version__ = "0.2.0"

# The names are in __init__.pyi. Each is imported on first use, so that reading a file does not wait
# for Numba or Plotly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
