"""The command in docs/teaching.md that serves the playground with no code on show."""

import re
import shlex
import sys

import pytest

from csts_lab.resources import ROOT

from browser_tools import FIGURES, PATIENCE_S, free_port, serve


def test_a_slider_works_under_voila(browser):
    pytest.importorskip("voila")
    manual = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    (documented,) = re.findall(r"^\.venv/bin/(voila .*)$", manual, re.MULTILINE)
    port = free_port()
    command = [sys.executable, "-m", *shlex.split(documented)]
    command += ["--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
    with serve(command, port, cwd=ROOT), browser.new_page() as page:
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_selector(".js-plotly-plot .main-svg")
        assert "import " not in page.inner_text("body")
        assert page.locator(".csts-stepper .widget-readout").inner_text() != "0"

        first = f"{FIGURES}[0]"
        before = page.evaluate(first)
        alpha = page.locator(".widget-hslider", has=page.get_by_text("α", exact=True))
        alpha.locator(".noUi-base").click()
        page.wait_for_function(f"before => {first} !== before", arg=before, polling=100)
        assert not page.locator(".csts-error, .jupyter-widgets-error-widget").count()
