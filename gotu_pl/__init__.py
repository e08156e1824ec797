"""Generalization on the unseen: DataModules, models and callbacks for Lightning. `gotu_pl.theory` has the theory."""

import lazy_loader

# The names in __init__.pyi load on first use: Lightning takes seconds, which `gotu --help` and theory should not pay.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
