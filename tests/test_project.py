import json
import os
import re
import sys
import tomllib
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import websocket
import yaml

from csts_core._engine.compiling import CACHE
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


def test_init_names_the_copies_that_differ_and_not_those_that_were_only_run(tmp_path, capsys):
    main(["init", str(tmp_path)])
    assert "differ" not in capsys.readouterr().out
    ran, edited, broken = sorted(tmp_path.glob("notebooks/*.ipynb"))[:3]
    for path, change in ((ran, {"execution_count": 1}), (edited, {"source": "1 + 1"})):
        notebook = json.loads(path.read_bytes())
        notebook["cells"][1] |= change
        path.write_text(json.dumps(notebook))
    broken.write_text("[")
    main(["init", str(tmp_path)])
    said = capsys.readouterr().out
    assert re.findall(r"^  \S+/(\S+)$", said, re.M) == [edited.name, broken.name]
    assert "rename or delete" in said
    edited.unlink()
    main(["init", str(tmp_path)])
    assert edited.read_bytes() == (NOTEBOOKS / edited.name).read_bytes()


def test_init_says_why_it_cannot_write(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path / "file")])
    assert "cannot read or write" in capsys.readouterr().err


def test_lab_serves_the_playground_behind_a_login(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "csts_lab.cli", "lab", "--no-browser", "--port", str(port)]
    env = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_CONFIG_DIR": str(tmp_path)}
    env |= {"PATH": os.defpath, "HOME": str(tmp_path), "NUMBA_CACHE_DIR": str(CACHE.parent)}
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with serve(command, port, cwd=tmp_path, env=env):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(f"http://127.0.0.1:{port}/api/contents/{PLAYGROUND}")
        token = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["token"]
        assert fetch(f"http://127.0.0.1:{port}/api/contents/{PLAYGROUND}?token={token}").read()
        assert PLAYGROUND in fetch(f"http://127.0.0.1:{port}/?token={token}").url

        # Its terminal finds papermill, though the environment is not on the user's PATH.
        terminal = fetch(f"http://127.0.0.1:{port}/api/terminals?token={token}", b"{}")
        address = f"ws://127.0.0.1:{port}/terminals/websocket/{json.load(terminal)['name']}"
        socket, said = websocket.create_connection(f"{address}?token={token}", timeout=60), ""
        socket.send(json.dumps(["stdin", "command -v papermill; echo status $?\r"]))
        while not (status := re.search(r"status (\d+)", said)):
            said += str(json.loads(socket.recv())[1])
        socket.close()
        assert status[1] == "0"
