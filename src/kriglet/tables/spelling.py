"""When two spellings are one name."""

import unicodedata
from collections.abc import Collection


def fold(text: str) -> str:
    """What is left of a name or label when letter case, width and a final full stop are let go."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def among(name: str, known: Collection[str]) -> str:
    """`name` as `known` spells it, if just one of those is the same name; otherwise as it is."""
    matches = [option for option in known if fold(option) == fold(name)]
    return matches[0] if len(matches) == 1 else name
