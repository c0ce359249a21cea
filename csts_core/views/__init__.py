"""Figures (data in, figure out) and the widgets around them. See docs/notebooks.md."""

from csts_core.views.controls import Stepper, picker, slider, standard, toggle
from csts_core.views.curves import learning_curves
from csts_core.views.figure import LiveFigure
from csts_core.views.output import save
from csts_core.views.page import prose, show, source
from csts_core.views.panel import Panel
from csts_core.views.parameters import check_parameters
from csts_core.views.theme import escape

__all__ = [
    "LiveFigure",
    "Panel",
    "Stepper",
    "check_parameters",
    "escape",
    "learning_curves",
    "picker",
    "prose",
    "save",
    "show",
    "slider",
    "source",
    "standard",
    "toggle",
]
