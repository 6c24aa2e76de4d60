"""The text forms of parameters and of their values."""

import csv
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from kriglet.columns.column import LARGEST
from kriglet.errors import InputError, unknown
from kriglet.search.space import Choice, Integer, Levels, Parameter, Real
from kriglet.tables.spelling import among
from kriglet.tables.writing import cell_text

FORMS = (
    "Write NAME=0..1, NAME=1e-5..1 log, NAME=20..120 step 5, NAME=1..8 integer, "
    "NAME=16,32,64, NAME=THF,water or NAME=1,2,3 labels."
)
QUOTE = '"'
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
NUMBERS = re.compile(rf"\s*{NUMBER}\s*(?:,\s*{NUMBER}\s*)*")
RANGE = re.compile(
    rf"(?P<low>{NUMBER})\s*\.\.(?!\.)\s*(?P<high>{NUMBER})"
    rf"(?:\s+(?:(?P<log>log)|(?P<integer>integer)|step\s+(?P<step>{NUMBER})))*"
)
# 0,5;1,5 or 0,5..1,5 or "0,5, 1,5" or 1,000,5,000: commas within numbers, and not between them.
INNER_COMMAS = re.compile(
    r"(?=.*[0-9],[0-9])(?=.*(?:;|\.\.|, |,0[0-9]))[-+0-9.,; ]+(?:step .*|log)?"
)
# One value that was meant as several, a list with a word left on its end, or codes such as 007.
MEANT_AS_LIST = re.compile(
    rf'[^,";]*;[^,"]*|{NUMBER}(?: +{NUMBER})+|(?:{NUMBER}, *)+{NUMBER} +[^, ][^,]*'
    r"|0[0-9]+(?:, *[0-9]+)*"
)
# Dots between digits, or a lone "20-120", are a range mistyped and not a label.
MEANT_AS_RANGE = re.compile(rf"[^\"]*\.\..*|{NUMBER}\s*(?:-|–|:|to)\s*{NUMBER}(?:\s.*)?")


def parse_params(texts: Iterable[str] | None) -> dict[str, Parameter]:
    """A space from the texts of `--param`."""
    return {name: parse_param(name, form) for name, form in assignments("--param", texts).items()}


def parse_param(name: str, form: str) -> Parameter:
    try:
        return _parameter(form.strip())
    except InputError as error:
        raise InputError(f"Cannot use the parameter {f'{name}={form}'!r}. {error}") from None


def form_of(parameter: Parameter) -> str:
    """The text that `parse_param` reads as this parameter."""
    if isinstance(parameter, Levels):
        return ",".join(map(cell_text, parameter.values))
    if isinstance(parameter, Choice):
        labels = [str(label) for label in parameter.values]
        quoted = [
            f'"{x.replace(QUOTE, 2 * QUOTE)}"' if {",", QUOTE} & set(x) else x for x in labels
        ]
        form = ",".join(quoted)
        with suppress(InputError):
            if _parameter(form) == Choice(labels):
                return form
        return f"{form} labels"
    whole = isinstance(parameter, Integer)
    words = [f"{cell_text(parameter.low)}..{cell_text(parameter.high)}"]
    words += ["log"] * parameter.log + ["integer"] * whole
    if parameter.step != (1 if whole else None):
        words.append(f"step {cell_text(parameter.step)}")
    return " ".join(words)


def assignment(name: str, value: str) -> str:
    return f"`{name}`={value}" if "=" in name else f"{name}={value}"


def parse_given(texts: Iterable[str] | None, space: Mapping[str, Any]) -> dict[str, Any]:
    """The values of `--given`, each as the number or label that its parameter takes."""
    given: dict[str, Any] = {}
    for name, text in assignments("--given", texts).items():
        name = among(name, space)
        if name not in space:
            raise unknown("parameter", name, space)
        given[name] = _value(name, text, space[name])
    return given


def assignments(flag: str, texts: Iterable[str] | None) -> dict[str, str]:
    """Split each NAME=VALUE. Backticks go round a name that holds an equals sign."""
    pairs: dict[str, str] = {}
    for text in texts or ():
        found = re.fullmatch(r"\s*(?:`([^`]+)`\s*|([^=\s][^=]*))=(.+)", text, re.DOTALL)
        if not found:
            raise InputError(f"{flag} takes NAME=VALUE, which {text!r} is not.")
        name = (found[1] or found[2]).strip()
        if name in pairs:
            raise InputError(f"{flag} names {name!r} twice. Keep one.")
        pairs[name] = found[3].strip()
    return pairs


def fraction(percent: str | float) -> float:
    """The very number that a sheet's cell with this percentage is read as."""
    return float(f"{float(percent) / 100:.15g}")


def in_percent(form: str) -> bool:
    """One sign holds for all the numbers, as in 10..50% step 5."""
    bare = form.replace("%", "")
    return bare != form and bool(RANGE.fullmatch(bare.strip()) or NUMBERS.fullmatch(bare))


def _parameter(form: str) -> Parameter:
    number = _number
    if in_percent(form):
        form, number = form.replace("%", "").strip(), lambda text: fraction(_number(text))
    if found := RANGE.fullmatch(form):
        low, high, log = number(found["low"]), number(found["high"]), bool(found["log"])
        step = number(found["step"]) if found["step"] else None
        if not found["integer"]:
            return Real(low, high, log=log, step=step)
        return Integer(low, high, log=log, step=1 if step is None else step)
    if form.endswith(" labels"):
        form = form.removesuffix(" labels")
    elif INNER_COMMAS.fullmatch(form):
        raise InputError(
            "Write numbers with a decimal point and no thousands mark, as in 0.5..1500 or "
            "0.5,1,1500. If these are codes, put ' labels' after them."
        )
    elif MEANT_AS_RANGE.fullmatch(form) or MEANT_AS_LIST.fullmatch(form):
        raise InputError(FORMS)
    elif NUMBERS.fullmatch(form):
        return Levels([number(item.strip()) for item in form.split(",")])
    try:
        items = [item.strip() for item in next(csv.reader([form], skipinitialspace=True))]
    except csv.Error:
        raise InputError(FORMS) from None
    if not items or not all(items):
        raise InputError(f"One of its values is empty. {FORMS}")
    return Choice(items)


def _value(name: str, text: str, parameter: Any) -> Any:
    if isinstance(parameter, Choice):
        labels = {str(label): label for label in parameter.values}
        if (label := among(text, labels)) not in labels:
            error = unknown(f"{name} label", text, labels)
            raise InputError(f"{error} If it is a new one, list it with the others in --param.")
        return labels[label]
    if not (found := re.fullmatch(rf"({NUMBER})( ?%)?", text)):
        raise InputError(f"{name!r} is a number such as 2.5, which {text!r} is not.")
    return fraction(_number(found[1])) if found[2] else _number(found[1])


def _number(text: str) -> Any:
    """An int where the user wrote one, so that it is passed on as 16 and not 16.0."""
    if float(text) and not 1 / LARGEST <= abs(float(text)) <= LARGEST:
        raise InputError(f"{text} is too large or too small a number. Use another unit.")
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,18}", text) else float(text)
