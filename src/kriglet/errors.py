"""What kriglet raises and warns, and the wording that its messages share."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class KrigletError(Exception):
    """Something that a user can cause and put right. The message says how."""


class InputError(KrigletError, ValueError):
    """A value that kriglet cannot use."""


class KrigletWarning(UserWarning):
    """The work went on, but the user should know this."""


def warn(message: str) -> None:
    warnings.warn(message, KrigletWarning, stacklevel=3)


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few of `values` for a message, and how many were left out."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest that is."""
    known = list(known)
    folded = {str(option).casefold(): option for option in known}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"Did you mean {folded[close[0]]!r}?" if close else f"Choose from {listing(known)}."
    return InputError(f"There is no {kind} {name!r}. {hint}")
