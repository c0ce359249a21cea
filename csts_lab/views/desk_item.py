"""An item as the browser gets it: its texts, its pictures and its other cells."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from csts_lab.datasets.images import image_path
from csts_lab.labelling.desk import Desk

LARGEST_PICTURE = (1200, 900)
NO_ITEM: dict[str, Any] = {"texts": [], "pictures": [], "fields": [], "broken": ""}


def picture_columns(desk: Desk) -> list[str]:
    """The columns of image names. One with no file to be found is taken for plain text."""

    def has_a_file(name: str) -> bool:
        paths = (image_path(cell, desk.folder) for cell in desk.table[name].head(100))
        return any(path and path.is_file() for path in paths)

    return list(filter(has_a_file, desk.images))


def item_state(desk: Desk, row: int, pictures: list[str]) -> dict[str, Any]:
    """`broken` says why the item cannot be shown, if it cannot."""
    cells = {name: _as_typed(cell) for name, cell in desk.item(row, as_written=True).items()}
    state = NO_ITEM | {
        "texts": [item for item in cells.items() if item[0] in desk.data.text],
        "fields": [item for item in cells.items() if item[0] not in desk.data.text],
    }
    paths = (image_path(cells[name], desk.folder) for name in pictures)
    try:
        return state | {"pictures": [_data_url(path) for path in paths if path]}
    except (OSError, Image.DecompressionBombError) as error:
        return state | {"broken": f"The picture cannot be shown: {error}"}


def _data_url(path: Path) -> str:
    with Image.open(path) as image:
        if image.mode.startswith(("I", "F")):  # 16 bits would be clipped to white
            values = np.asarray(image, dtype=float)
            picture = Image.fromarray(
                np.uint8(255 * (values - values.min()) / (np.ptp(values) or 1))
            )
        else:
            image.draft(None, LARGEST_PICTURE)
            picture = ImageOps.exif_transpose(image).convert("RGBA")
    picture.thumbnail(LARGEST_PICTURE)
    picture.save(content := io.BytesIO(), "WEBP", quality=90, method=0)
    return "data:image/webp;base64," + base64.b64encode(content.getvalue()).decode()


def _as_typed(cell: Any) -> str:
    if np.ndim(cell) == 0 and pd.isna(cell):
        return ""
    if type(cell) is float or isinstance(cell, pd.Timestamp):  # a column with gaps holds 3 as 3.0
        return str(cell).removesuffix(".0").removesuffix(" 00:00:00")
    return str(cell)
