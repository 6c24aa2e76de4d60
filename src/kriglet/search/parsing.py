"""Text to a tree of `expressions`, by recursive descent. Nothing is ever run as code.

Python's own parser would not do: `lambda` and `yield` are everyday names here.
"""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from kriglet.errors import InputError, listing, unknown
from kriglet.search import expressions as tree
from kriglet.search.expressions import Condition, Quantity
from kriglet.search.parameters import Choice
from kriglet.search.space import Space

# Far above real use, and far below Python's recursion limit.
MOST_CHARACTERS = 10_000
DEEPEST = 40
# Counted as they are evaluated: the b of a < b < c twice, and the a of a in [1, 2, 3] three times.
MOST_OPERANDS = 1_000

_TOKEN = re.compile(
    r"""\s*( `[^`]+` | '[^']*' | "[^"]*"
           | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
           | \w+ | [<>=!]= | \*\* | \S )""",
    re.VERBOSE,
)
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "^": "**", "−": "-", "×": "*"}
_WORDS: dict[str, Hashable] = {"True": True, "False": False, "None": None}
_PRODUCTS = {"*": np.multiply, "/": np.divide, "%": np.mod}
_FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "log10": np.log10}
_RELATIONS = ("<", "<=", ">", ">=", "==", "!=", "in", "not")


def _least(*values: Any) -> Any:
    return reduce(np.minimum, values)


def _greatest(*values: Any) -> Any:
    return reduce(np.maximum, values)


@dataclass(frozen=True)
class _Labels:
    """A parameter's labels, before it is known whether they are compared or calculated with."""

    name: str
    values: Sequence[Hashable]


@dataclass(frozen=True)
class _Text:
    value: Hashable


_Parsed: TypeAlias = Quantity | Condition | _Labels | _Text


def texts_of(texts: Iterable[str] | str | None, kind: str) -> list[str]:
    """A user's constraints or limits as a list."""
    given = texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    listed = [] if texts is None else list(given)
    for text in listed:
        if not isinstance(text, str):
            raise InputError(f"A {kind} is text, such as 'a + b <= 1', not {text!r}.")
    return [str(text) for text in listed]


def parse(text: str, space: Space, kind: str) -> Condition:
    """Only a limit may use names that are not parameters."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A {kind} can be {MOST_CHARACTERS:,} characters long. Split this one.")
    parser = _Parser(text, space, open_names=kind == "limit")
    try:
        with np.errstate(all="ignore"):
            parsed = parser.either()
        parser.expect("")
        return _condition(parsed)
    except InputError as error:
        odd = [name for name in space.names if not name.isidentifier() and name in text]
        bare = [name for name in odd if f"`{name}`" not in text]
        hint = f" Put backticks round an odd name: `{bare[0]}`." if bare else ""
        raise InputError(f"Cannot read the {kind} {text!r}. {error}{hint}") from None


class _Parser:
    """One method for each level of precedence, the loosest first."""

    def __init__(self, text: str, space: Space, open_names: bool) -> None:
        found = _TOKEN.findall(text.rstrip())
        self.tokens = ["", *(_SPELLINGS.get(token, token) for token in reversed(found))]
        self.space = space
        self.open_names = open_names
        self.depth = 0
        self.operands = 0

    def take(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in options else None

    def expect(self, token: str) -> None:
        if self.tokens[-1] != token:
            raise self.unexpected(repr(token) if token else "an operator or the end")
        self.tokens.pop()

    def unexpected(self, wanted: str) -> InputError:
        found = repr(self.tokens[-1]) if self.tokens[-1] else "the end"
        return InputError(f"Expected {wanted}, but found {found}.")

    def inside(self, level: Callable[[], _Parsed], levels: int = 1) -> _Parsed:
        self.depth += levels
        if self.depth > DEEPEST:
            raise InputError(f"It is nested over {DEEPEST} deep. Write it more simply.")
        parsed = level()
        self.depth -= levels
        return parsed

    def count(self, operands: int) -> None:
        self.operands += operands
        if self.operands > MOST_OPERANDS:
            raise InputError(f"It needs over {MOST_OPERANDS:,} values. Write it more simply.")

    def side(self) -> tuple[_Parsed, int]:
        """One side of a comparison, and how many operands it has."""
        before = self.operands
        return self.sum(), self.operands - before

    def separated(self, separator: str, level: Callable[[], _Parsed]) -> list[_Parsed]:
        parts = [level()]
        while self.take(separator):
            parts.append(level())
        return parts

    def either(self) -> _Parsed:
        parts = self.separated("or", self.both)
        return tree.AnyOf(tuple(map(_condition, parts))) if parts[1:] else parts[0]

    def both(self) -> _Parsed:
        parts = self.separated("and", self.negation)
        return tree.AllOf(tuple(map(_condition, parts))) if parts[1:] else parts[0]

    def negation(self) -> _Parsed:
        if self.take("not"):
            return _condition(self.inside(self.negation)).negated()
        return self.comparison()

    def comparison(self) -> _Parsed:
        (left, size), chain = self.side(), list[Condition]()
        while relation := self.take(*_RELATIONS):
            self.count(size if chain else 0)
            if relation in ("in", "not"):
                return tree.AllOf((*chain, self.membership(left, size, negated=relation == "not")))
            right, size = self.side()
            chain.append(_compare(left, relation, right))
            left = right
        return tree.AllOf(tuple(chain)) if chain else left

    def membership(self, left: _Parsed, size: int, negated: bool) -> Condition:
        if negated:
            self.expect("in")
        if not (opening := self.take("[", "(")):
            raise self.unexpected("a list in brackets")
        options = self.separated(",", lambda: self.inside(self.sum))
        self.expect("]" if opening == "[" else ")")
        self.count(size * (len(options) - 1))
        among = tree.AnyOf(tuple(_compare(left, "==", option) for option in options))
        return among.negated() if negated else among

    def sum(self) -> _Parsed:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign == "+" else _apply(np.negative, self.product()))
        return _folded(tree.Sum, tuple(map(_quantity, terms))) if terms[1:] else terms[0]

    def product(self) -> _Parsed:
        left, factors = self.signed(), 0
        while operator := self.take(*_PRODUCTS):
            factors += 1
            left = _apply(_PRODUCTS[operator], left, self.inside(self.signed, factors))
        return left

    def signed(self) -> _Parsed:
        if sign := self.take("+", "-"):
            return _apply(np.negative if sign == "-" else np.positive, self.inside(self.signed))
        base = self.atom()
        return _apply(np.power, base, self.inside(self.signed)) if self.take("**") else base

    def atom(self) -> _Parsed:
        token = self.tokens[-1]
        if self.take("("):
            inner = self.inside(self.either)
            self.expect(")")
            return inner
        if not re.match(r"\w|\.[0-9]|[`'\"].", token, re.DOTALL) or token in ("and", "or", "in"):
            raise self.unexpected("a name, a number or a label in quotes")
        self.tokens.pop()
        self.count(1)
        if token[0] in "'\"":
            return _Text(token[1:-1])
        if token[0] in ".0123456789":
            return tree.Constant(float(token))
        if self.take("("):
            return self.call(token)
        if token in _WORDS and token not in self.space.parameters:
            return _Text(_WORDS[token])
        return self.variable(token.strip("`"))

    def call(self, name: str) -> _Parsed:
        functions: dict[str, Callable[..., Any]] = _FUNCTIONS | {"min": _least, "max": _greatest}
        if name not in functions:
            raise unknown("function", name, functions)
        arguments = self.separated(",", lambda: self.inside(self.either))
        self.expect(")")
        if name in _FUNCTIONS and len(arguments) > 1:
            raise InputError(f"{name} takes one number.")
        return _apply(functions[name], *arguments)

    def variable(self, name: str) -> _Parsed:
        parameters = self.space.parameters
        if name not in parameters and not self.open_names:
            if any(isinstance(p, Choice) and name in p.values for p in parameters.values()):
                raise InputError(f"Put quotes round a label: {name!r}.")
            raise unknown("parameter", name, parameters)
        parameter = parameters.get(name)
        if isinstance(parameter, Choice):
            return _Labels(name, parameter.values)
        return tree.Variable(name)


def _folded(node: Callable[[tuple[Quantity, ...]], Quantity], parts: tuple[Any, ...]) -> Quantity:
    constant = all(isinstance(part, tree.Constant) for part in parts)
    return tree.Constant(float(node(parts)({}))) if constant else node(parts)


def _apply(function: Callable[..., Any], *arguments: _Parsed) -> Quantity:
    return _folded(lambda parts: tree.Apply(function, parts), tuple(map(_quantity, arguments)))


def _quantity(parsed: _Parsed) -> Quantity:
    match parsed:
        case _Labels(name, values):
            numbers = [value for value in values if isinstance(value, int | float)]
            if len(numbers) < len(values):
                raise InputError(f"{name!r} holds labels. Compare it with ==, != or in.")
            return tree.Lookup(name, tuple(map(float, numbers)))
        case _Text(bool(flag)):
            return tree.Constant(float(flag))
        case _Text(value):
            raise InputError(
                f"{value!r} is a label, where a number is needed. For a name, use backticks."
            )
        case tree.Compare() | tree.AllOf() | tree.AnyOf():
            return tree.Count(parsed)
        case tree.Constant(value) if not math.isfinite(value):
            raise InputError(f"Part of it comes to {value}. Use finite numbers.")
    return parsed


def _condition(parsed: _Parsed) -> Condition:
    if isinstance(parsed, _Labels) and all(isinstance(value, bool) for value in parsed.values):
        return _compare(parsed, "!=", tree.Constant(0.0))
    if not isinstance(parsed, Condition):
        raise InputError("It needs a comparison, such as <= or ==, in each part.")
    return parsed


def _compare(left: _Parsed, relation: Any, right: _Parsed) -> Condition:
    if relation in (">", ">="):
        return _compare(right, relation.replace(">", "<"), left)
    if relation in ("==", "!="):
        for labels, other in ((left, right), (right, left)):
            if isinstance(labels, _Labels) and isinstance(other, _Labels | _Text | tree.Constant):
                return _compare_labels(labels, relation, other)
    return tree.Compare(_quantity(left), relation, _quantity(right))


def _compare_labels(
    labels: _Labels, relation: Any, other: _Labels | _Text | tree.Constant
) -> Condition:
    codes = {label: float(code) for code, label in enumerate(labels.values)}
    own = tree.Lookup(labels.name, tuple(codes.values()))
    if isinstance(other, _Labels):
        table = tuple(codes.get(label, -1.0) for label in other.values)
        return tree.Compare(own, relation, tree.Lookup(other.name, table))
    # A code read from a sheet may be the text "2" or the number 2, and is written either way.
    written = f"{other.value:.15g}" if isinstance(other, tree.Constant) else str(other.value)
    spelt = {str(label): code for label, code in codes.items()}
    code = codes.get(other.value, spelt.get(written))
    if code is None:
        raise InputError(
            f"{labels.name!r} has no label {written!r}. Choose from {listing(labels.values)}."
        )
    return tree.Compare(own, relation, tree.Constant(code))
