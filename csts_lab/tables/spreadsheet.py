"""CSV files in which text stays text when a spreadsheet opens them."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(value: object) -> object:
    """Put an apostrophe before a string that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A table as UTF-8. Its index is included only if it has a name."""
    named = any(name is not None for name in table.index.names)
    table = table.reset_index(drop=not named, allow_duplicates=True)
    for j, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            table.isetitem(j, pd.Series(map(as_text, table.iloc[:, j]), dtype=object))
    text = table.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")
    # Without the byte-order mark, Excel shows é as Ã©.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `csv_bytes(table)`. If that fails, as on a full disk, an earlier file stays whole."""
    path = Path(path).expanduser().resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with (draft := Path(folder, path.name)).open("wb") as file:
            file.write(csv_bytes(table))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
