"""Gaussian-process regression and Bayesian optimisation.

Names resolve on first use, from the stub beside this file, so that importing is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
