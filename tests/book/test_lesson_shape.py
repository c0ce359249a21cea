import pytest

from csts_lab.resources import NOTEBOOKS

from lesson_tools import check_shape


@pytest.mark.parametrize("number", range(1, 7))
def test_has_the_shape_of_a_lesson(number):
    (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
    check_shape(path.stem)
