"""Constraints and limits as they are typed beside a sheet: in any letter case, and with 45%."""

import re
from collections.abc import Collection, Iterator

from kriglet.cli.params import NUMBER, fraction
from kriglet.tables.spelling import among

TOKEN = re.compile(
    r"`(?P<quoted>[^`]+)`|'[^']*'|\"[^\"]*\"|\b(?P<joint>and|or)\b|\b(?:not|in)\b|\w+\("
    # Before a name or a number, % is a remainder.
    r"|(?<![\w.])(?P<percent>[0-9.]*[0-9]) ?%(?!\s*(?!and\b|or\b)[\w(`])"
    r"|\b(?P<word>[^\W\d]\w*)"
)
# A number that is the whole of one side of a comparison.
BOUND = re.compile(rf"(?:^|(?<=[<>=≤≥])(?<!!=))\s*({NUMBER}(?: ?%)?)\s*(?=$|[<>=≤≥)]|and\b|or\b)")


def plain(rule: str, names: Collection[str]) -> str:
    """The rule as a study takes it: with these spellings of names, and fractions."""

    def rewritten(token: re.Match[str]) -> str:
        if token["percent"] and re.fullmatch(NUMBER, token["percent"]):
            return str(fraction(token["percent"]))
        name = token["quoted"] or token["word"]
        return term(among(name, names)) if name and among(name, names) != name else token[0]

    return TOKEN.sub(rewritten, rule)


def term(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def subject(rule: str) -> str:
    """What is left without the bounds. Two rules with one subject are two versions of one rule."""
    return "".join(BOUND.sub("#", rule).split()).casefold()


def comparisons(rule: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each part of a rule, with its names and its bounds."""
    joints = [token.span() for token in TOKEN.finditer(rule) if token["joint"]]
    for (_, start), (end, _) in zip([(0, 0), *joints], [*joints, (len(rule), 0)], strict=True):
        part = rule[start:end]
        names = (token["quoted"] or token["word"] for token in TOKEN.finditer(part))
        yield part, [name for name in names if name], BOUND.findall(part)
