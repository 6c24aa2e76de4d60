"""The flags that several commands share, each spelt and explained once."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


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
