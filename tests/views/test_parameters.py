"""Names as people type them after papermill's -p."""

import random

import pytest

from csts_lab.views.parameters import list_of, text

from notebook_tools import run_cells, write_notebook

NAMES = ["Comment (free)", "(a) or (b)", "Size [cm]", "[1] notes", "(none)", "students'", "it's"]
NAMES += ['12"', "Size (cm, rounded)", "sad :(", "1) first", 'say "no"', "'tis"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_arrives_whole(name):
    assert list_of(text)(name) == [name]
    assert list_of(text)(f"x, {name},y") == ["x", name, "y"]


def test_a_list_as_python_writes_it_arrives_whole():
    rng = random.Random(0)
    for _ in range(200):
        names = rng.sample([*NAMES, "Age, years"], rng.randint(1, 4))
        assert list_of(text)(str(names)) == list_of(text)(str(tuple(names))) == names


def test_a_name_that_papermill_took_for_a_number_gets_a_hint(tmp_path, capsys):
    check = "from csts_lab.views import check_parameters\ncheck_parameters(globals())"
    path = write_notebook(tmp_path / "a.ipynb", "output = None\nseed = 0", check)
    run_cells(path, output="1.10", seed=7)
    assert capsys.readouterr().err == ""
    assert run_cells(path, output=1.10)["output"] == "1.1"
    assert "pass it with -r" in capsys.readouterr().err
