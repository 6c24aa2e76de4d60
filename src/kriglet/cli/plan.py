"""The TOML file beside a sheet: a campaign's flags, kept so that they need not be typed again."""

import json
import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from kriglet.cli.options import Campaign
from kriglet.cli.params import assignment, assignments
from kriglet.cli.rules import subject
from kriglet.errors import InputError, unknown
from kriglet.saving import write_atomically
from kriglet.tables.spelling import among, fold

# Each key is the flag of the same name. A table holds the NAME=VALUE of a repeated one.
KEYS: dict[str, type] = {
    **dict.fromkeys(("maximize", "minimize", "constraint", "limit", "input", "ignore"), list),
    **dict.fromkeys(("label", "skip_rows", "missing"), list),
    **dict.fromkeys(("candidates", "noise", "sheet", "decimal", "dates", "separator"), str),
    "encoding": str,
    "seed": int,
    "param": dict,
    "blank": dict,
}
SHAPES = {
    list: 'a list, as in ["a"]',
    str: "text in quotes",
    int: "a whole number",
    dict: "a table of texts",
}
# Flags for these add to what the file says. All others replace it.
CUMULATIVE = ("constraint", "limit", "ignore", "label", "skip_rows", "missing")
MOST_BYTES = 1_000_000


def plan_path(sheet: Path) -> Path:
    return sheet.parent / f"{sheet.stem}.toml"


def with_plan(sheet: Path, flags: Campaign) -> Campaign:
    """The flags, filled out from the sheet's plan if it has one."""
    path = plan_path(sheet)
    if not path.is_file():
        return flags
    saved = _load(path)
    if flags.goals:
        before = [*saved.pop("maximize", ()), *saved.pop("minimize", ())]
        if before and fold(before[0]) != fold(flags.goals[0]):
            saved.pop("noise", None)  # it belongs to the first goal
    for key in ("constraint", "limit"):
        changed = set(map(subject, getattr(flags, key) or ()))
        saved[key] = [rule for rule in saved.get(key, ()) if subject(rule) not in changed]
    _yield_columns(saved, flags)
    if "candidates" in saved:
        saved["candidates"] = path.parent / saved["candidates"]

    merged: dict[str, Any] = {}
    for key, value in saved.items():
        flag = getattr(flags, key)
        if KEYS[key] is dict:
            news = {
                among(name, value): text for name, text in assignments(f"--{key}", flag).items()
            }
            merged[key] = [assignment(*pair) for pair in (value | news).items()]
        elif key in CUMULATIVE:
            merged[key] = list(dict.fromkeys([*value, *(flag or ())])) or None
        else:
            merged[key] = value if flag in (None, []) else flag
    return replace(flags, **merged)


def _yield_columns(saved: dict[str, Any], flags: Campaign) -> None:
    """The saved parameters are all the inputs, but for columns that the flags give another role."""
    declared = assignments("--param", flags.param)
    removed = {fold(name) for name in [*(flags.ignore or ()), *flags.goals]}
    inputs = flags.input or [*saved.get("input", ()), *saved.get("param", ())]
    saved["input"] = list(dict.fromkeys(name for name in inputs if fold(name) not in removed))
    kept = {fold(name) for name in saved["input"]}
    saved["param"] = {n: form for n, form in saved.get("param", {}).items() if fold(n) in kept}
    used = {fold(name) for name in [*declared, *(flags.input or ()), *flags.goals]}
    saved["ignore"] = [name for name in saved.get("ignore", ()) if fold(name) not in used]


def save_plan(sheet: Path, flags: Campaign) -> Path:
    path = plan_path(sheet)
    values = {key: getattr(flags, key) for key in KEYS if getattr(flags, key) not in (None, [])}
    if flags.candidates:
        relative = not flags.candidates.is_absolute()
        values["candidates"] = (
            os.path.relpath(flags.candidates, path.parent) if relative else str(flags.candidates)
        )
    lines = ["# Read by kriglet with the sheet of the same name. Each key is one of its flags."]
    for key, value in values.items():
        if KEYS[key] is dict:
            pairs = assignments(f"--{key}", value).items()
            lines += ["", f"[{key}]", *(f"{_toml(name)} = {_toml(text)}" for name, text in pairs)]
        else:
            lines.append(f"{key} = {_toml(value)}")
    write_atomically(path, "\n".join([*lines, ""]).encode("utf_8", "replace"))
    return path


def _toml(value: Any) -> str:
    """JSON's numbers, strings and lists are also TOML's, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is too large to be a plan. Rename it, or the sheet.")
    try:
        saved = tomllib.loads(path.read_bytes().decode("utf_8_sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    for key, value in saved.items():
        if key not in KEYS:
            raise InputError(f"{path}: {unknown('key', key, KEYS)}")
        if KEYS[key] is list and isinstance(value, str):
            saved[key] = value = [value]
        items = value if isinstance(value, list) else ()
        if isinstance(value, dict):
            saved[key] = {n: str(v) if type(v) in (int, float) else v for n, v in value.items()}
            items = saved[key].values()
        if type(value) is not KEYS[key] or not all(isinstance(item, str) for item in items):
            raise InputError(f"{path}: {key} must be {SHAPES[KEYS[key]]}, not {value!r}.")
    if "\0" in saved.get("candidates", ""):
        raise InputError(f"{path}: candidates must be the name of a file.")
    return saved
