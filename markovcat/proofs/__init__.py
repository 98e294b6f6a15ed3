"""Tactics, search, refutation, independence and the theorem library."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["library", "separoid"])[0]
