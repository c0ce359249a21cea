"""What every lesson (notebooks 01 to 06) must have. See "A lesson" in docs/teaching.md."""

import re

from csts_core.resources import NOTEBOOKS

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
