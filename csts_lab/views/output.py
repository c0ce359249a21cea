"""Writing a notebook's tables and figures to its `output` folder."""

from os import PathLike
from pathlib import Path

import pandas as pd
from plotly.offline import get_plotlyjs

from csts_lab.tables.spreadsheet import write_csv
from csts_lab.views.page import Item, static_html
from csts_lab.views.theme import escape


def save(output: str | PathLike[str] | None, /, **items: Item) -> None:
    """Write each table as NAME.csv and each figure as NAME.html, unless `output` is None or "".

    A list of items makes one page. The pages need no kernel and no network.

    >>> save("results", costs=pd.DataFrame({"cost": [1, 2]}))
    >>> Path("results/costs.csv").exists()
    True
    """
    if not output:
        return
    folder = Path(output).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for name, item in items.items():
        if isinstance(item, pd.DataFrame):
            write_csv(item, folder / f"{name}.csv")
        else:
            page = (
                f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(name)}'
                f"</title><script>{get_plotlyjs()}</script>"
                f'<body style="font-family:system-ui">{static_html({"": [item]})}</body></html>'
            )
            (folder / f"{name}.html").write_text(page, encoding="utf-8")
