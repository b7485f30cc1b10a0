"""Bag, stack and boost any learners, without leaks.

The public names are listed in `__init__.pyi`. Each loads on first use, which keeps imports quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
