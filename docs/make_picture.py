"""Take the README's picture of the playground, in real JupyterLab: python docs/make_picture.py"""

import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from browser_tools import Lab, launch  # noqa: E402

with launch() as browser, Lab(browser) as lab, lab.open("00_playground") as notebook:
    notebook.page.locator(".csts-playground").screenshot(path=DOCS / "playground.png")
