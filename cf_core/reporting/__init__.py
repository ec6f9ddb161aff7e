"""Results in words: sentences, the HTML report, and code that repeats a result.

A `Comparison` calls on the names in __init__.pyi for its own words. Each is imported on first use,
since the modules here import the comparison in turn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
