"""The flags that several commands share, each spelt and explained once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


# More than two 384-well plates.
MOST_AT_ONCE = 1000

Many = list[str] | None

Maximize = Annotated[Many, _flag("--maximize", "RESULT", "A result to make large. Repeatable.")]
Minimize = Annotated[Many, _flag("--minimize", "RESULT", "A result to make small. Repeatable.")]
Param = Annotated[
    Many,
    _flag(
        "--param",
        "NAME=VALUES",
        "What may be tried: 'a=0..1', 'a=1e-5..1 log', 'a=20..120 step 5', 'a=1..8 integer', "
        "'a=16,32,64', 'a=THF,water' or 'a=1,2,3 labels'. Repeatable.",
    ),
]
Constraint = Annotated[
    Many, _flag("--constraint", "RULE", "A rule on settings, as in 'a + b <= 100'. Repeatable.")
]
Limit = Annotated[
    Many, _flag("--limit", "RULE", "A limit on a result, as in 'impurity <= 0.5'. Repeatable.")
]
Given = Annotated[
    Many, _flag("--given", "NAME=VALUE", "A setting that is not yours to choose. Repeatable.")
]
Same = Annotated[Many, _flag("--same", "NAME", "A setting that the batch must share. Repeatable.")]
Seed = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", min=0, help="Another seed gives other random choices."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .xlsx or .parquet."),
]
Plot = Annotated[Path | None, _flag("--plot", "FILE", "Save a figure as .png, .svg or .pdf.")]
Candidates = Annotated[
    Path | None, _flag("--candidates", "FILE", "A table of the only settings that may be tried.")
]


@dataclass(frozen=True)
class Sheet:
    """How to read a file."""

    sheet: Annotated[str | None, _flag("--sheet", "NAME", "Which sheet of a workbook.")] = None
    skip_rows: Annotated[
        Many, _flag("--skip-rows", "ROWS", "Rows to leave out, as in 3-5,12. Repeatable.")
    ] = None
    blank: Annotated[
        Many, _flag("--blank", "NAME=VALUE", "What a column's empty cells mean. Repeatable.")
    ] = None
    missing: Annotated[
        Many, _flag("--missing", "TEXT", "Text that stands for an empty cell. Repeatable.")
    ] = None
    decimal: Annotated[
        str | None, _flag("--decimal", "point|comma", "The decimal mark, where 1,234 is ambiguous.")
    ] = None
    dates: Annotated[
        str | None, _flag("--dates", "dmy|mdy", "Whether 01/02/2024 starts with day or month.")
    ] = None
    separator: Annotated[
        str | None, _flag("--separator", "CHARACTER", "What stands between cells, or 'tab'.")
    ] = None
    encoding: Annotated[
        str | None, _flag("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    noise: Annotated[
        str | None, _flag("--noise", "COLUMN", "Each measurement's known standard deviation.")
    ] = None


@dataclass(frozen=True)
class Columns:
    """What the columns are."""

    input: Annotated[
        Many, _flag("--input", "COLUMN", "Use these columns as inputs, and no others. Repeatable.")
    ] = None
    ignore: Annotated[Many, _flag("--ignore", "COLUMN", "Leave a column out. Repeatable.")] = None
    label: Annotated[
        Many, _flag("--label", "COLUMN", "A column of labels, exactly as written. Repeatable.")
    ] = None


@dataclass(frozen=True)
class Aims:
    """What a campaign is after, and what it may try."""

    maximize: Maximize = None
    minimize: Minimize = None
    param: Param = None
    constraint: Constraint = None
    limit: Limit = None
    candidates: Candidates = None
    given: Given = None
    seed: Seed = None

    @property
    def goals(self) -> list[str]:
        return [*(self.maximize or ()), *(self.minimize or ())]


@dataclass(frozen=True)
class Campaign(Sheet, Columns, Aims):
    ignore_pending: Annotated[
        bool, typer.Option("--ignore-pending", help="Take rows with no result as never run.")
    ] = False

    def first_set(self) -> str | None:
        """One of the flags that the user gave, if any."""
        given = (name for name, value in vars(self).items() if value not in (None, [], False))
        return next(("--" + name.replace("_", "-") for name in given), None)


def spread(command: Callable[..., Any]) -> Callable[..., Any]:
    """Let a command take a dataclass of options as one argument. Typer sees a flag for each."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**flags: Any) -> Any:
        gathered = {
            name: group(**{member: flags.pop(member) for member in members[name]})
            for name, group in groups.items()
        }
        return command(**flags, **gathered)

    flat = [p for p in parameters if p.name not in groups]
    flat += [member for group in members.values() for member in group.values()]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
