"""The packages of the [mcmc] extra, which take seconds to import and may not be there."""

import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from kriglet.errors import KrigletError

PACKAGES = "nutpie", "arviz"


def require() -> None:
    try:
        found = all(map(find_spec, PACKAGES))
    except ImportError:
        found = False
    if not found:
        raise KrigletError("kg.mcmc needs nutpie and ArviZ: pip install 'kriglet[mcmc]'")


def load(name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version
        return import_module(name)
