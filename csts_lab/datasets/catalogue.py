"""The public sets of data/catalogue.csv, read from $CSTS_DATA or downloaded from OpenML."""

from __future__ import annotations

import os
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from csts_lab.resources import DATA

ADULT_TEST_ROWS = 16_281


def catalogue() -> pd.DataFrame:
    """The sets by name, with their shape, OpenML id and credit."""
    types = {"openml_id": "Int64", "coded_categories": "string"}
    return pd.read_csv(DATA / "catalogue.csv", index_col="name", dtype=types)


def read_public_set(name: str) -> pd.DataFrame:
    """A set of the catalogue, with its target in the column `label`."""
    entry = catalogue().loc[name]
    folder = os.environ.get("CSTS_DATA")
    if folder:
        table = _read_copy(Path(folder).expanduser() / f"{name}.csv.gz")
    elif pd.isna(entry.openml_id):
        raise FileNotFoundError(f"{name} is not on OpenML. {_where_to_put(name)}")
    else:
        table = _download(name, int(entry.openml_id))
    coded = [] if pd.isna(entry.coded_categories) else entry.coded_categories.split()
    return table.astype({column: "category" for column in coded if column in table})


def _where_to_put(name: str) -> str:
    return (
        f"Put {name}.csv.gz (with a header, and the target in a column called label) in a folder, "
        f"and set the environment variable CSTS_DATA to that folder. "
        f"Its source: {catalogue().source[name]}."
    )


def _read_copy(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise FileNotFoundError(
            f"{path.name} is not in {path.parent}, the folder that CSTS_DATA names. "
            "Put it there, or unset CSTS_DATA to download the sets that OpenML has."
        )
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
    if "label" not in table:
        raise ValueError(f"{path} has no column called label.")
    return table


def _download(name: str, openml_id: int) -> pd.DataFrame:
    try:
        reply = fetch_openml(data_id=openml_id, as_frame=True, n_retries=1)
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(
            f"Could not download {name} from OpenML ({error}). Is there a network? "
            f"To work without one: {_where_to_put(name)}"
        ) from error
    return _like_our_copy(name, reply.data.assign(label=reply.target))


def _like_our_copy(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Undo OpenML's own spellings, extra columns and row order."""
    table = table.rename(columns=lambda column: unquote(column).removesuffix(":"))
    if name == "magic":  # the rows are sorted by class, so their number gives the label away
        table = table.drop(columns="ID", errors="ignore")
    elif name == "vowel":  # who spoke is no feature
        table = table.select_dtypes("number").assign(label=table["label"])
    elif name == "vehicle":
        table.columns = table.columns.str.replace(r"(?<!VARIANCE)(?<!ABOUT)_", " ", regex=True)
    elif name == "adult":
        table = table.iloc[np.roll(np.arange(len(table)), -ADULT_TEST_ROWS)]
    return table.apply(_plain).reset_index(drop=True)


def _plain(column: pd.Series) -> pd.Series:
    """A nominal column as a CSV file would give it: whole numbers, or else strings."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    values = column.astype(object).infer_objects()
    if values.astype("string").str.fullmatch(r"\d+\.?", na=False).all():
        return pd.to_numeric(values).astype("int64")
    return values
