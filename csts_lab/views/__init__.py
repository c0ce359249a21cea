"""Figures (data in, figure out) and the widgets around them. See docs/notebooks.md."""

from csts_lab.views.controls import Stepper, picker, slider, standard, toggle
from csts_lab.views.curves import learning_curves
from csts_lab.views.figure import LiveFigure
from csts_lab.views.output import save
from csts_lab.views.page import prose, show, source
from csts_lab.views.panel import Panel
from csts_lab.views.parameters import check_parameters
from csts_lab.views.theme import escape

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
