"""Running a notebook with no browser. `name` is its file's stem, or a path."""

import tempfile
from pathlib import Path

import nbformat
import papermill
from papermill.parameterize import parameterize_notebook

from csts_lab.resources import NOTEBOOKS


def notebook_path(name):
    return name if isinstance(name, Path) else NOTEBOOKS / f"{name}.ipynb"


def read_notebook(name, **parameters):
    """The notebook, with parameters put in as papermill would."""
    notebook = papermill.iorw.load_notebook_node(str(notebook_path(name)))
    return parameterize_notebook(notebook, parameters) if parameters else notebook


def write_notebook(path, *cells):
    """A notebook of these code cells, the first of them its parameters."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    notebook.cells[0].metadata.tags = ["parameters"]
    nbformat.write(notebook, path)
    return path


def run_papermill(name, **parameters):
    """Run in a real kernel, from an empty folder, and return the executed notebook."""
    with tempfile.TemporaryDirectory() as folder:
        return papermill.execute_notebook(
            notebook_path(name), None, parameters, cwd=folder, progress_bar=False
        )


def run_cells(name, **parameters):
    """Run the code cells in this process, which is quicker, and return their namespace."""
    namespace = {"__name__": "__main__", "In": [""]}
    for index, cell in enumerate(read_notebook(name, **parameters).cells):
        if cell.cell_type == "code":
            namespace["In"].append(cell.source)
            exec(compile(cell.source, f"<{name}, cell {index}>", "exec"), namespace)
    return namespace


def markdown_outputs(notebook):
    """The computed prose of an executed notebook."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
