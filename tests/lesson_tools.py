"""What every lesson (notebooks 01 to 06) must have. See "A lesson" in docs/teaching.md."""

import re
from contextlib import contextmanager

from csts_lab.resources import NOTEBOOKS

from notebook_tools import read_notebook

SOLUTION = re.compile(r"<summary>Solution</summary>(.*?)</details>", re.DOTALL)
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)


def markdown(name):
    cells = read_notebook(name).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def run_solutions(name, namespace):
    """Run each folded solution alone, after the notebook, whose `run_cells` result is given."""
    solutions = SOLUTION.findall(markdown(name))
    assert 2 <= len(solutions) <= 3
    for number, solution in enumerate(solutions, 1):
        code = "\n".join(CODE.findall(solution))
        assert "assert " in code, f"solution {number} checks nothing"
        exec(compile(code, f"<{name}, solution {number}>", "exec"), dict(namespace))


def check_shape(name):
    """The parts of a lesson are all there, in order."""
    text, number = markdown(name), int(name[:2])
    assert text.startswith(f"# {number}. ")
    (following,) = NOTEBOOKS.glob(f"{number + 1:02}_*.ipynb")
    parts = ["§", "**Predict.**", "## Where it fails", "## Exercises", f"]({following.name})"]
    for part in parts:
        assert part in text, f"{part} is missing or out of order"
        text = text[text.index(part) :]
    cells = read_notebook(name).cells
    marks = re.findall(r"\*\*Predict|<summary>What happens", "".join(c.source for c in cells))
    assert marks == ["**Predict", "<summary>What happens"] * (len(marks) // 2)
    for cell in cells:
        if cell.cell_type == "code" and "<details>" in cell.source:
            assert cell.metadata.get("jupyter", {}).get("source_hidden"), "code gives a fold away"


@contextmanager
def moved(panel, **values):
    """A shared panel with some controls moved, and put back afterwards."""
    start = panel.values
    panel.set(**values)
    try:
        yield panel
    finally:
        panel.set(**start)


def check_controls(panel):
    """Each control draws at both its ends, changes a figure, and leaves no trace once put back."""
    start, before = panel.values, [figure.json for figure in panel.figures]
    for name, control in panel.controls.items():
        if hasattr(control, "options"):
            settings = [("index", index) for index in range(len(control.options))]
        else:
            ends = (control.min, control.max) if hasattr(control, "max") else (False, True)
            settings = [("value", end) for end in ends]
        seen = []
        for setting in settings:
            setattr(control, *setting)
            seen.append([figure.json for figure in panel.figures])
        assert any(figures != before for figures in seen), f"{name} changes no figure"
        panel.set(**start)
        assert [figure.json for figure in panel.figures] == before, f"{name} leaves a trace"
