"""Read new rows so that each column has the type and the spellings that a data set's has."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Mapping

import pandas as pd

from csts_lab.tables.reader import TableReader


def read_like(reader: TableReader, known: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
    """The reader's columns that `known` has. A few rows cannot show a type, so `kinds` gives it."""
    headings = {name: reader.find(name) for name in kinds}
    if missing := [name for name, heading in headings.items() if heading is None]:
        raise ValueError(
            f"The new rows lack the column {missing[0]!r}. The features are made from: "
            f"{', '.join(map(repr, list(kinds)[:50]))}."
        )
    table = {}
    for name, kind in kinds.items():
        heading = str(headings[name])
        if kind in ("text", "image"):
            table[name] = reader.words(heading)
        elif kind == "category":
            table[name] = _categories(reader.words(heading), known[name])
        else:
            table[name] = _quantities(reader, heading, kind)
    return pd.DataFrame(table)


def _quantities(reader: TableReader, name: str, kind: str) -> pd.Series:
    values, unread = reader.column(name, forgive=1.0) if kind == "date" else reader.numbers(name)
    if kind == "date" and values.dtype.kind != "M":
        unread = values.notna().to_numpy().nonzero()[0]
        values = pd.Series(pd.NaT, values.index, "datetime64[s]")
    if kind == "number" and values.dtype.kind == "m":
        unread = values.notna().to_numpy().nonzero()[0]
    if len(unread):
        warnings.warn(
            f"In the column {name!r}, {len(unread):,} of the cells are no {kind} and count as "
            f"gaps. The first is {reader.cite(name, unread[0])}.",
            stacklevel=4,
        )
    if kind == "duration" and values.dtype.kind != "m":
        return pd.to_timedelta(values, unit="s")
    if kind == "number" and values.dtype.kind == "m":
        return pd.Series(float("nan"), values.index)
    return values


def _categories(words: pd.Series, known: pd.Series) -> pd.Series:
    """Each word as the set spells it: TRUE as True, Red. as red, 1.0 as 1."""

    def plain(word: str) -> str:
        word = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
        return word.removesuffix(".0").removesuffix(".")

    spellings = known.astype("string").value_counts().index
    commonest = {plain(word): word for word in reversed(spellings)}
    return words.map(
        lambda word: word if word in spellings else commonest.get(plain(word), word),
        na_action="ignore",
    )
