"""Figures and pages. Each ``draw_`` and ``plot_`` function takes and returns a matplotlib Axes."""

import lazy_loader

# The names in __init__.pyi load on first use, so that importing does not load matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
