import json
import os
import re
import sys
import tomllib
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import yaml

from csts_lab.cli import PLAYGROUND, main
from csts_lab.resources import DATA, NOTEBOOKS

from browser_tools import free_port, serve

ROOT = Path(__file__).parents[1]


def test_conda_and_pip_install_the_same():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    *conda, through_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    wanted = [f"python{project['requires-python']}", *project["dependencies"], "pip"]
    # conda's nbconvert-core is nbconvert without pandoc, and matplotlib-base has no Qt.
    assert sorted(re.sub("-core|-base", "", name) for name in conda) == sorted(wanted)
    assert through_pip == {"pip": ["--editable ."]}


def test_init_copies_what_is_missing_and_overwrites_nothing(tmp_path):
    main(["init", str(tmp_path)])
    for source in (NOTEBOOKS / "00_playground.ipynb", *DATA.rglob("*.csv*")):
        assert (tmp_path / source.relative_to(ROOT)).read_bytes() == source.read_bytes()
    (tmp_path / PLAYGROUND).write_text("mine")
    (tmp_path / "docs" / "notebooks.md").unlink()
    main(["init", str(tmp_path)])
    assert (tmp_path / PLAYGROUND).read_text() == "mine"
    assert (tmp_path / "docs" / "notebooks.md").exists()


def test_init_says_why_it_cannot_write(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path / "file")])
    assert "cannot write" in capsys.readouterr().err


def test_lab_serves_the_playground_behind_a_login(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "csts_lab.cli", "lab", "--no-browser", "--port", str(port)]
    env = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_CONFIG_DIR": str(tmp_path)}
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with serve(command, port, cwd=tmp_path, env=env):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(f"http://127.0.0.1:{port}/api/contents/{PLAYGROUND}")
        token = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["token"]
        assert fetch(f"http://127.0.0.1:{port}/api/contents/{PLAYGROUND}?token={token}").read()
        assert PLAYGROUND in fetch(f"http://127.0.0.1:{port}/?token={token}").url
