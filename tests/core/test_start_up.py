"""What a new process loads, and where it keeps compiled code."""

import os
import subprocess
import sys
from pathlib import Path

import csts_core


def test_a_first_query_is_light_says_that_it_compiles_and_writes_outside_the_package(tmp_path):
    code = (
        "import sys, csts_core; csts_core.TreeSampler([[0], [1]]).ask()\n"
        "print({'plotly', 'ipywidgets', 'sklearn'} & set(sys.modules))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "set()" and "compiling" in done.stderr
    assert any(tmp_path.rglob("*.nbi")) and not any(Path(csts_core.__file__).parent.rglob("*.nbi"))
