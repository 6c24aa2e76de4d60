"""Figures of a model or a study.

Each draws on `ax=`, or on a new figure, and returns the figure. None calls `show`.
"""

from kriglet.plot.checks import diagnostics
from kriglet.plot.choosing import acquisition
from kriglet.plot.curves import draws, posterior, prior
from kriglet.plot.inputs import effects, importance
from kriglet.plot.maps import contour
from kriglet.plot.overview import check_image, save_overview
from kriglet.plot.terms import components
from kriglet.plot.trials import pareto, progress

__all__ = [
    "acquisition",
    "check_image",
    "components",
    "contour",
    "diagnostics",
    "draws",
    "effects",
    "importance",
    "pareto",
    "posterior",
    "prior",
    "progress",
    "save_overview",
]
