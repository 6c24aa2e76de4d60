"""The one figure that says most about a study or a model, as a file."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from kriglet.errors import InputError, listing
from kriglet.plot.canvas import Picture
from kriglet.plot.checks import diagnostics_picture
from kriglet.plot.curves import posterior_picture
from kriglet.plot.inputs import effects_picture
from kriglet.plot.maps import best_pair, contour_picture
from kriglet.plot.slices import Slice
from kriglet.plot.trials import pareto_picture, progress_picture
from kriglet.plot.view import Settings, View
from kriglet.saving import write_atomically
from kriglet.study.study import Study

FORMATS = ".png", ".svg", ".pdf"
DPI = 150
# With the first panel, these fill three rows of three.
MOST_EFFECTS = 8
PANEL = 3.6, 3.0


def check_image(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot save a figure as {path}: end its name in {listing(FORMATS)}.")


def save_overview(source: Any, path: str | PathLike[str], given: Settings = None) -> None:
    """Save a study's progress and effects, or a model's curve, map, or accuracy and effects."""
    check_image(path)
    path, content = Path(path), io.BytesIO()
    _overview(source, given).fill(Figure()).savefig(
        content, format=path.suffix[1:].lower(), dpi=DPI
    )
    write_atomically(path, content.getvalue())


def _overview(source: Any, given: Settings) -> Picture:
    if isinstance(source, Study):
        source = source.snapshot()
        if len(source.goals) > 1:
            return pareto_picture(source)
    if not (view := View.of(source, at=given)):
        return progress_picture(source)
    if len(view.anchor) == 1:
        return posterior_picture(Slice.across(view, 0))
    if len(view.anchor) == 2:
        return contour_picture(view, *best_pair(view))
    first = progress_picture(source) if view.study else diagnostics_picture(view)
    rest = effects_picture(view, view.ranked()[:MOST_EFFECTS])
    return Picture([first.panels[0], *rest.panels], PANEL, 3, note=rest.note)
