"""Find the few combinations of covariate maps that explain a spatial point pattern."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, and GDAL and pyplot with it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0"
