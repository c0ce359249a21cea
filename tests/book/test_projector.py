"""The command in docs/teaching.md that serves the playground with no code on show."""

import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from csts_lab.resources import ROOT

from browser_tools import FIGURES, PATIENCE_S, free_port, serve


@pytest.mark.tour
def test_the_playground_fits_a_zoomed_projector_and_answers(browser):
    pytest.importorskip("voila")
    manual = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    (documented,) = re.findall(r"^\.venv/bin/(voila .*)$", manual, re.MULTILINE)
    port = free_port()
    command = [sys.executable, "-m", *shlex.split(documented)]
    command += ["--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
    zoomed = {"width": 853, "height": 480}  # 1280 × 720 at 150%
    with serve(command, port, cwd=ROOT), browser.new_page(viewport=zoomed) as page:
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_selector(".js-plotly-plot .main-svg")
        for words in ("import ", "Run All"):
            assert words not in page.inner_text("body")
        assert not page.locator("a[href*='.ipynb']:visible").count()
        for part in (".csts-case", ".csts-tiles + p strong"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
        assert page.locator(".csts-stepper .widget-readout").inner_text() != "0"

        first = f"{FIGURES}[0]"
        before = page.evaluate(first)
        alpha = page.locator(".widget-hslider", has=page.get_by_text("α", exact=True))
        alpha.locator(".noUi-base").click()
        page.wait_for_function(f"before => {first} !== before", arg=before, polling=100)
        assert not page.locator(".csts-error, .jupyter-widgets-error-widget").count()
