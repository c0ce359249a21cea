"""Columns whose cells name image files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff")


def holds_images(cells: pd.Series) -> bool:
    """Whether most of a column's filled cells end like the name of an image file."""
    names = cells.dropna().astype(str).str.strip().str.lower()
    return bool(names.str.endswith(SUFFIXES).sum() > (names != "").sum() / 2)


def image_path(cell: Any, folder: Path) -> Path | None:
    """The file that a cell names, counted from `folder` unless absolute. None for an empty cell."""
    if pd.isna(cell) or not (name := str(cell).strip()):
        return None
    # A table that was made on Windows has backslashes, and every system takes slashes.
    return folder / Path(name.replace("\\", "/")).expanduser()


def image_files(cells: pd.Series, folder: Path) -> list[Path | None]:
    """`image_path` for each cell of a column. All the files must exist."""
    paths = [image_path(cell, folder) for cell in cells]
    missing = [row for row, path in enumerate(paths) if path and not path.is_file()]
    if missing:
        cell = str(cells.iloc[missing[0]])
        advice = (
            "Addresses are not fetched: download the images, and give their files' names."
            if "://" in cell
            else f"A name counts from the folder {folder}, unless it is a full path."
        )
        raise FileNotFoundError(
            f"{len(missing):,} of the images in the column {cells.name!r} cannot be found. "
            f"The first is {cell!r}. {advice}"
        )
    return paths
