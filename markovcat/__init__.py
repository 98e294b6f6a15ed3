"""Markov kernels as string diagrams: checked proofs, causal identification and numbers."""

import lazy_loader

# The public names are listed once, in `__init__.pyi`, where editors find them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
