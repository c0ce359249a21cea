"""Open a user's file, whatever its format, and hand back its cells under their headings."""

from __future__ import annotations

import datetime as dt
import gzip
import io
import json
import math
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd

from csts_lab.tables.layout import Sheet, check_size, composed, find_table, split_text

MAX_BYTES = 250_000_000  # after unpacking
ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le", "utf_16_be"]  # in order of preference
FORMATS = "CSV, TSV, Excel (.xlsx), Parquet and JSON Lines"


def open_table(source: Any, encoding: str | None = None, sheet: str | None = None) -> Sheet:
    """The cells of a path, a binary file or a DataFrame. A file's content tells its format."""
    if isinstance(source, pd.DataFrame):
        return Sheet.from_frame(source)
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise ValueError(f"Give a path, an open file or a DataFrame, not {type(source).__name__}.")
    name = Path(str(getattr(source, "name", "table") if hasattr(source, "read") else source)).name
    try:
        found = _by_format(_content(source), name, encoding, sheet)
    except (ValueError, gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read {name}. {error}") from error
    found.name = re.sub(r"(\.\w{1,7})?(\.gz)?$", "", name, flags=re.IGNORECASE) or name
    return found


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file's content, gzipped or not."""
    return _text(_content(path), encoding)


def _content(source: Any) -> bytes:
    if hasattr(source, "read"):
        content = source.read(MAX_BYTES + 1)
        content = content.encode() if isinstance(content, str) else content
    else:
        path = Path(source).expanduser()
        if not path.exists():
            raise FileNotFoundError(f"There is no file {path.absolute()}.")
        if path.is_dir():
            raise ValueError("It is a folder, not a file.")
        _check_bytes(path.stat().st_size)
        content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    _check_bytes(len(content))
    return content


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"It is too large: the limit is {MAX_BYTES // 10**6} MB, unpacked. "
            "Save a sample of its rows."
        )


def _by_format(content: bytes, name: str, encoding: str | None, sheet: str | None) -> Sheet:
    if content.startswith(b"PAR1"):
        return _parquet(content)
    if content.startswith(b"PK\x03\x04"):
        return _excel(content, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("It is an old (.xls) or locked Excel file. Save it as plain .xlsx or CSV.")
    text = _text(content, encoding)
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or re.search(r"json", Path(name).suffix, re.IGNORECASE):
        return _json(text)
    return find_table(*split_text(text))


def _text(content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            text = content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"encoding={encoding!r} does not fit it: {error}.") from error
    else:
        # The library's own ranking suits prose: it took the UTF-8 table "$5, €5" for Windows-1252.
        candidates = ENCODINGS if b"\0" in content else ENCODINGS[:3]  # UTF-16 has zero bytes
        fits = charset_normalizer.from_bytes(
            content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
        )
        texts = (str(fit) for fit in sorted(fits, key=lambda fit: ENCODINGS.index(fit.encoding)))
        text = next(filter(_has_lines, texts), "")
        if content.strip() and not text:
            raise ValueError(
                "It is not lines of text in UTF-8, UTF-16 or Windows-1252. For other text, give "
                f"encoding=. The formats that can be read are {FORMATS}."
            )
    return composed(text.replace("\0", "").lstrip("\ufeff").removesuffix("\x1a"))


def _has_lines(text: str) -> bool:
    """Wrongly decoded UTF-16 is full of NULs, or else has no line break or punctuation at all."""
    return text.count("\0") <= 1 + len(text) / 10 and bool(re.search(r"[\r\n,;\t{]", text))


def _parquet(content: bytes) -> Sheet:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        check_size(file.metadata.num_rows, file.metadata.num_rows * file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_bytes(sum(group.total_byte_size for group in groups))
        return Sheet.from_frame(file.read().to_pandas())
    except (ArrowException, OSError) as error:
        raise ValueError(f"It is a damaged Parquet file: {error}") from error


def _json(text: str) -> Sheet:
    is_array = text.lstrip().startswith("[")
    if not is_array and _is_one_object(text):
        raise ValueError(
            "It is one JSON object, not a record on each line. From pandas, save it with "
            'to_json(orient="records", lines=True).'
        )
    records: list[dict] = []
    lines = []
    check_size(0 if is_array else text.count("\n") - 1, 0)
    for number, line in enumerate([text] if is_array else re.split(r"\r\n|\r|\n", text), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"Line {number + error.lineno - 1} is not JSON: {error.msg}."
            ) from None
        records += value if is_array else [value]
        lines.append(number)
        if not all(isinstance(record, dict) for record in (value if is_array else [value])):
            raise ValueError(f'Line {number} is not a record like {{"column": value}}.')
    # Objects, so that a whole number stays one beside a gap.
    found = Sheet.from_frame(pd.DataFrame([_flat(record) for record in records], dtype=object))
    found.lines = None if is_array else lines
    return found


def _is_one_object(text: str) -> bool:
    """Whether the whole table is packed into one object, as pandas does unless told otherwise."""
    try:
        whole = json.loads(text)
    except json.JSONDecodeError:
        return False
    if not isinstance(whole, dict):
        return False
    parts = whole.values()
    by_column = all(isinstance(part, dict | list) and len(part) > 1 for part in parts)
    return by_column or "\n" in text.strip()


def _flat(record: dict, prefix: str = "") -> dict:
    flat = {}
    for key, value in record.items():
        name = prefix + key.strip()
        flat.update(_flat(value, f"{name}.") if isinstance(value, dict) else {name: value})
    return flat


def _excel(content: bytes, wanted: str | None) -> Sheet:
    import openpyxl

    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if not any(part.filename.startswith("xl/workbook.xml") for part in parts):
        raise ValueError(f"It is a zip file but no workbook. The formats are {FORMATS}.")
    _check_bytes(sum(part.file_size for part in parts))
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        shown = [s for s in book.worksheets if s.sheet_state == "visible" or s.title == wanted]
        sheets = {s.title: _excel_rows(s) for s in shown if wanted in (None, s.title)}
    except (KeyError, SyntaxError, TypeError) as error:
        raise ValueError(f"It is a damaged workbook: {error}") from error
    if not sheets:
        raise ValueError(f"It has no sheet {wanted!r}, only {', '.join(book.sheetnames)}.")
    # The first sheet, unless it is a small cover note before the data.
    sizes = {title: sum(c != "" for row in rows for c in row) for title, rows in sheets.items()}
    title = next(title for title, size in sizes.items() if 5 * size >= max(sizes.values()))
    found = find_table(sheets[title], list(range(1, len(sheets[title]) + 1)), separator=None)
    if sum(size > 0 for size in sizes.values()) > 1:
        found.notes.append(
            f"Read the sheet {title!r} of {', '.join(map(repr, sheets))}; sheet= picks another."
        )
    return found


def _excel_rows(sheet: Any) -> list[list]:
    sheet.reset_dimensions()  # many programs record them wrongly
    rows, typed_as_minutes = [], set()
    for cells in sheet.iter_rows():
        row = ["" if cell.value is None else cell.value for cell in cells]
        for j, value in enumerate(row):
            if isinstance(value, str):
                row[j] = composed(value).strip()
            elif isinstance(value, dt.time | dt.timedelta):
                # Excel takes a typed 1:23 for 1 h 23 min, and shows 25:30 as 25:30:00.
                minutes, rest = divmod(pd.Timedelta(str(value)).total_seconds(), 60)
                is_short = "s" not in cells[j].number_format.lower()
                if not rest and (is_short or (j in typed_as_minutes and minutes >= 24 * 60)):
                    typed_as_minutes.add(j)
                    row[j] = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        rows.append(row)
    check_size(len(rows) - 1, sum(map(len, rows)))
    return rows
