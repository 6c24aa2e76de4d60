"""The report's figures, each with a sentence on how to read it."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from matplotlib import style
from matplotlib.figure import Figure

from kriglet.plot.canvas import Picture
from kriglet.plot.checks import FEWEST_ROWS, diagnostics_picture
from kriglet.plot.curves import posterior_picture
from kriglet.plot.inputs import effects_picture, importance_picture
from kriglet.plot.maps import best_pair, contour_picture
from kriglet.plot.slices import Slice
from kriglet.plot.terms import components_picture
from kriglet.plot.trials import pareto_picture, progress_picture
from kriglet.plot.view import View
from kriglet.study.study import Study

# No panel is wider than this many inches, so that its text can still be read on a phone.
WIDEST = 5.4
# The browser sets the text, in whatever script it is. The salt makes the same data the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "kriglet"}
RASTER_DPI = 160


@dataclass(frozen=True)
class Exhibit:
    title: str
    reading: str
    picture: Picture
    keyed: bool = True
    """Whether each panel has a legend."""

    def images(self) -> list[str]:
        """An SVG for each panel, as a data address, so that the page can lay them out to fit."""
        width, height = self.picture.size
        size = min(width, WIDEST), height * min(1, WIDEST / width) ** 0.5
        found = []
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            for panel in self.picture.panels:
                content = io.BytesIO()
                figure = Picture([panel], size).fill(Figure(), legend=self.keyed)
                figure.savefig(content, format="svg", dpi=RASTER_DPI, metadata={"Date": None})
                found.append(base64.b64encode(content.getvalue()).decode())
        return [f"data:image/svg+xml;base64,{image}" for image in found]


def of_study(study: Study, views: Sequence[View], rows: Sequence[int] | None) -> Iterator[Exhibit]:
    if study.trials:
        yield Exhibit(
            "Progress",
            "Each point is a run, and the line is the best measured up to then. "
            "A line that has long been flat means that gains have become hard to find.",
            progress_picture(study, rows),
        )
    if len(study.goals) > 1 and views:
        yield Exhibit(
            "Trade-offs",
            "No run beats a diamond on every goal. Going from one diamond to another gains on "
            "one goal and loses on another.",
            pareto_picture(study, rows),
        )
    for view in views:
        for exhibit in of_model(view):
            about = f": {view.result}" if len(study.goals) > 1 else ""
            yield replace(exhibit, title=exhibit.title + about)


def of_model(view: View) -> Iterator[Exhibit]:
    model = view.model
    j = view.chosen(None)
    series = len(view.anchor) == 1 or view.rulers[j].column.kind == "date"
    if series:
        along = Slice.across(view, j)
        yield Exhibit(
            "The fit",
            "The line is the model's estimate. The truth should lie in the darker band 19 times "
            "in 20, and a new measurement in the paler one.",
            posterior_picture(along, draws=0),
        )
        if model.gp.kernel and len(model.gp.kernel.terms) > 1:
            yield Exhibit(
                "Its parts",
                "Each panel is one part of the pattern, on a scale of its own.",
                components_picture(along),
                keyed=False,
            )
    if len(model.y) < FEWEST_ROWS:
        return
    if len(view.anchor) > 1:
        yield from _of_inputs(view)
    yield Exhibit(
        "Checks",
        "Points near the diagonal mean that things happen as often as the model says."
        if view.binary
        else "In a good model the points of the first panel lie along the diagonal, the errors "
        "form an even strip with about 5% beyond the dotted lines, and the last curve stays near "
        "the diagonal. A curve below it means error bars that are too narrow. "
        "Crosses, if any, are wild values.",
        diagnostics_picture(view),
        keyed=False,
    )


def _of_inputs(view: View) -> Iterator[Exhibit]:
    hatching = " Hatching marks what breaks a constraint."
    hatching *= bool(view.study and view.study.region.constraints)
    yield Exhibit(
        "Importance",
        "The longer the bar, the more the prediction changes when only that input does.",
        importance_picture(view),
    )
    yield Exhibit(
        "The effect of each input",
        f"Each panel moves one input away from the {view.anchor_label} (the diamond), and shows "
        "the estimate in its 95% band. A steep line is a strong effect, and a wide band an unsure "
        f"one. Ticks along the foot are the values tried.{hatching}",
        effects_picture(view),
        keyed=False,
    )
    yield Exhibit(
        "Two inputs together",
        "The first map is the prediction, brighter being higher. The second is bright where the "
        f"model is least sure.{hatching}",
        contour_picture(view, *best_pair(view)),
    )
