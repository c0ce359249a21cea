"""The timed sets, derived from their source files, which a local server stands in for."""

import os
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest

from csts_lab import load_dataset
from csts_lab.datasets import catalogue, timed

DATA = Path(os.environ.get("CSTS_DATA", "none"))
needs_sources = pytest.mark.skipif(not (DATA / "raw").is_dir(), reason="needs CSTS_DATA/raw")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that is served in GitHub's place. CSTS_DATA holds no set."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(timed, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(catalogue, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("CSTS_DATA", str(tmp_path))
    yield tmp_path
    server.shutdown()
    server.server_close()


def publish(name, site):
    source = timed.SOURCES[name]
    folder = site / source.repository / source.commit
    with zipfile.ZipFile(DATA / "raw" / f"{name}.zip") as files:
        files.extractall(folder)
    return [folder / file for file in source.files]


@needs_sources
@pytest.mark.parametrize("name", timed.SOURCES)
def test_a_derived_set_equals_our_copy_and_is_kept(name, site):
    files = publish(name, site)
    derived = catalogue.read_public_set(name)
    ours = pd.read_csv(DATA / f"{name}.csv.gz", keep_default_na=False)
    pd.testing.assert_frame_equal(derived, ours, check_exact=True)
    files[0].unlink()
    assert load_dataset(name).costs.tolist() == ours["cost"].tolist()


@needs_sources
def test_nothing_that_names_a_person_is_kept(site):
    for file in publish("whaling-tweets", site):
        table = pd.read_csv(file).assign(_ip="192.0.2.1")
        text = table["sentence"].str.replace("@user", "@José_1").str.replace("URL ", "http://t/x ")
        table.assign(sentence=text).to_csv(file, index=False)
    data = load_dataset("whaling-tweets")
    (kept,) = (path for path in (site / "cache").rglob("*") if path.is_file())
    assert list(pd.read_csv(kept)) == ["text", "label", "cost"]
    assert not data.table["text"].str.contains("José|é_1|http://t/x").any()


@needs_sources
@pytest.mark.parametrize("fault", ["missing", "a web page", "cut short"])
def test_a_bad_download_is_explained_and_not_kept(fault, site):
    file = publish("whaling-tweets", site)[0]
    if fault == "missing":
        file.unlink()
    else:
        file.write_text("<html>Sign in</html>" if fault == "a web page" else "sentence,eventtext\n")
    with pytest.raises(FileNotFoundError, match=r"GitHub.*network.*tweets.csv.gz.*CSTS_DATA"):
        load_dataset("whaling-tweets")
    assert not (site / "cache").exists()
