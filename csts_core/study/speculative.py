"""The Speculative Text Corpus (Settles, Craven and Friedland, 2008), which §4.4 uses."""

from __future__ import annotations

import os
from pathlib import Path

import pandas as pd

from csts_core.study.dataset import Dataset
from csts_core.study.files import read_text
from csts_core.study.from_table import dataset_from
from csts_core.study.layout import Sheet
from csts_core.study.tables import TableReader

FIELDS = ["id", "cost", "label", "text"]


def read_speculative_corpus(path: str | os.PathLike, *, encoding: str | None = None) -> Dataset:
    """Read the corpus's `all.dat`, or the folder that holds it. The cost is the annotation time.

    The file is reported to have no header and four tab-separated fields: id, time, label and
    sentence. This reader follows that report, and has not met the real file.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        path = path / "spec" / "all.dat" if (path / "spec").is_dir() else path / "all.dat"
    rows, lines = [], []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if not line.strip():
            continue
        fields = [field.strip() or None for field in line.split("\t", 3)]
        if len(fields) < len(FIELDS):
            raise ValueError(
                f"Line {number} of {path.name} has {len(fields)} of the four tab-separated fields: "
                "id, time, label and sentence."
            )
        rows.append(fields)
        lines.append(number)
    cells = pd.DataFrame(rows, columns=FIELDS, dtype=object).drop(columns="id")
    sheet = Sheet(cells, lines, separator="\t", name="speculative")
    return dataset_from(TableReader(sheet), label="label", cost="cost", text="text")
