"""Make a Dataset of a user's table, and keep account of what was left out and why."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csts_lab.datasets.costs import COSTS
from csts_lab.datasets.encoding import MAX_CATEGORIES, UNSPACED, column_kinds
from csts_lab.tables.reader import TableReader
from csts_lab.tables.spellings import amount, is_gap, is_value

BOOKKEEPING = ("label", "seconds", "label_source", "query_order")  # of a labelling session's export
RECORD = "left out: a record of the labelling"
STRAY_SHARE = 0.1  # of cells that may be words in a feature that still counts as numbers or dates
MAX_CLASSES = 1_000
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|idx|row|no\.?|nr\.?|#|unnamed:? \d+)"
    r"|.*[a-z](Id|ID)"
)
SAMPLER_WARNING = (
    "A sampler chose which of these rows to label, so they are no fair test set: "
    "accuracy measured on them need not hold for the rest of the pool."
)


@dataclass
class Reading:
    """What `Dataset.from_table` made of a table."""

    rows: int  # in the table
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # column, type, gaps, use
    rows_left_out: dict[str, int] = field(default_factory=dict)  # by reason
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Parts(NamedTuple):
    """What a `Dataset` is made of."""

    table: pd.DataFrame
    y: np.ndarray
    costs: np.ndarray
    text: list[str]
    rows: np.ndarray  # positions in the user's table
    cost_name: str
    artificial: str | None  # the artificial cost that is still to be computed
    reading: Reading


def read_parts(
    reader: TableReader,
    label: str | None,
    cost: str | None,
    text: str | Sequence[str] | None,
    keep_unlabelled: bool = False,
) -> Parts:
    """A table's features, labels and costs. Warnings are left in the result's `reading`."""
    size = len(reader.cells)
    reading = Reading(size, notes=list(reader.sheet.notes))
    artificial = cost if cost in COSTS and not reader.find(cost) else None
    label = _heading(reader, label, "label", optional=keep_unlabelled and label in (None, "label"))
    no_cost = cost is None or bool(artificial) or (keep_unlabelled and cost == "seconds")
    cost = _heading(reader, cost, "cost", optional=no_cost)
    if text is not None:
        wanted = [text] if isinstance(text, str | int) else text
        text = [str(_heading(reader, name, "text")) for name in wanted]
    for name, count in pd.Series([label, cost, *(text or [])]).value_counts().head(1).items():
        if count > 1:
            raise ValueError(f"The column {name!r} can be only one of label, cost and text.")

    y = _labels(reader, label) if label else np.full(size, None)
    unfit = _not_answered(reader, reading, keep_unlabelled)
    for rows in unfit.values():
        y[rows] = None
    unfit["no label"] = pd.isna(y)
    unpriced = np.full(size, np.nan if keep_unlabelled else 1.0)
    costs = _costs(reader, cost, reading) if cost else unpriced
    unfit["no cost"] = np.isnan(costs)
    keep = np.ones(size, dtype=bool)
    if not keep_unlabelled:
        for reason, rows in unfit.items():
            if (keep & rows).any():
                reading.rows_left_out[reason] = int((keep & rows).sum())
            keep &= ~rows
        y = pd.Series(y[keep]).infer_objects().to_numpy()
        _check_classes(y, str(label), reading)

    roles = {name: role for name, role in ((label, "label"), (cost, "cost")) if name}
    table, text = _features(reader, reading, roles, text, keep)
    cost_name = cost or ("unknown" if keep_unlabelled else "uniform")
    if not keep_unlabelled:
        _warn_of_labels(table, y, reading)
    return Parts(table, y, costs[keep], text, np.flatnonzero(keep), cost_name, artificial, reading)


def warn(reading: Reading | None) -> None:
    """Raise a reading's warnings at the user's line, which called our caller."""
    for message in reading.warnings if reading else []:
        warnings.warn(message, stacklevel=3)


def _heading(reader: TableReader, wanted: Any, role: str, optional: bool = False) -> str | None:
    found = None if wanted is None else reader.find(wanted)
    if found is None and not optional:
        names = [repr(name[:60]) for name in reader.cells]
        listed = ", ".join(names if len(names) <= 100 else [*names[:80], "…", *names[-20:]])
        raise ValueError(
            f"There is no column {wanted!r} for the {role}. The columns are: {listed}."
        )
    return found


def _labels(reader: TableReader, name: str) -> np.ndarray:
    """Labels as written. A file's column of nothing but numbers or truth values gives those."""
    cells = values = reader.cells[name]
    if not reader.sheet.has_types:
        mark = r"\." if reader.sheet.separator == "," else "[.,]"
        plain = rf"(?i)true|false|-?(0|[1-9]\d{{0,14}})({mark}(0+|\d*[1-9]))?"  # not 07 or 1.10
        words = reader.words(name)
        is_plain = all(re.fullmatch(plain, word) for word in words.dropna().unique())
        values = reader.column(name).values if is_plain else words
    labels = [None if pd.isna(value) else value for value in values.tolist()]
    kinds = {type(value) for value in labels} - {type(None)}
    is_number = [issubclass(kind, int | float | np.number) for kind in kinds]
    if not all(is_number):  # classifiers cannot sort a mixture
        labels = [None if pd.isna(cell) else str(cell) for cell in cells.tolist()]
    elif bool not in kinds and all(value is None or value % 1 == 0 for value in labels):
        labels = [None if value is None else int(value) for value in labels]
    for row in (row for row, value in enumerate(labels) if value in (np.inf, -np.inf)):
        raise ValueError(
            f"In the column {name!r}, {reader.sheet.where(row)} has an infinite label."
        )
    return np.array(labels, dtype=object)


def _costs(reader: TableReader, name: str, reading: Reading) -> np.ndarray:
    values, unread = reader.numbers(name)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
        reading.notes.append(f"The times in {name!r} were turned into seconds: 1:23 is 83.")
    costs = values.to_numpy(dtype=float, na_value=np.nan)
    bad = np.union1d(unread, np.flatnonzero((costs < 0) | np.isinf(costs)))
    for row in bad[:1]:
        cell = reader.cells[name].iloc[row]
        fault = "is negative" if costs[row] < 0 else "is not a number"
        if row in unread and amount(cell):
            fault += " in the unit of the other costs"
        others = f" {len(bad):,} rows have such a fault." if len(bad) > 1 else ""
        raise ValueError(
            f"The cost in {reader.sheet.where(row)}, {str(cell)[:80]!r} in the column {name!r}, "
            f"{fault}. A cost is a number from 0 up or a time like 1:23, or empty if unknown."
            + others
        )
    return costs


def _not_answered(reader: TableReader, reading: Reading, is_pool: bool) -> dict[str, np.ndarray]:
    """The rows of a labelling session's export whose label came from the tree or the model."""
    heading = reader.find("label_source")
    sources = reader.words(heading).fillna("").astype(str).str.lower() if heading else None
    known = ["answered", "tree-assigned", "predicted", "given"]
    is_export = sources is not None and sources.isin(known).any()
    if (is_export or reader.find("query_order")) and not is_pool:
        reading.warnings.append(SAMPLER_WARNING)
    if sources is None or not is_export:
        return {}
    return {
        f"label {source}, not answered" if source else "no label": (sources == source).to_numpy()
        for source in sources.unique()
        if source not in ("answered", "given")
    }


def _check_classes(y: np.ndarray, name: str, reading: Reading) -> None:
    classes = pd.unique(y)
    if len(y) == 0:
        reasons = "; ".join(f"{why}: {n:,}" for why, n in reading.rows_left_out.items())
        raise ValueError(f"No row has both a label and a cost ({reasons}).")
    if len(classes) == 1:
        raise ValueError(f"Every usable row has the label '{classes[0]}'. Two classes are needed.")
    if len(classes) > min(MAX_CLASSES, max(30, len(y) / 2)):
        raise ValueError(
            f"The column {name!r} has {len(classes):,} different values in {len(y):,} rows, so it "
            f"cannot be the label: classes must recur, and there may be {MAX_CLASSES:,} at most."
        )


def _features(
    reader: TableReader,
    reading: Reading,
    roles: dict[str, str],
    text: Sequence[str] | None,
    keep: np.ndarray,
) -> tuple[pd.DataFrame, list[str]]:
    """The feature columns of the rows to keep, and which of them are text."""
    if reader.find("label_source") or reader.find("query_order"):
        records = filter(None, map(reader.find, BOOKKEEPING))
        roles = dict.fromkeys(records, RECORD) | roles
    features, account, counters = {}, [], {}
    for name in reader.cells:
        if name in roles:
            kind = {"label": "category", "cost": "number"}.get(roles[name], "")
            account.append([name, kind, int(reader.cells[name].isna().sum()), roles[name]])
            continue
        values = reader.words(name) if name in (text or []) else _feature(reader, name, reading)
        kind = column_kinds(values.to_frame(name))[name]
        if name in (text or []) or (kind == "category" and _is_prose(values)):
            kind = "text"
        reason = _reason_to_leave_out(name, values, kind, text)
        if values[keep].isna().all():
            reason = "it is empty"
        if not reason:
            features[name] = _one_spelling(name, values, reading) if kind == "category" else values
        elif reason == "it only numbers the rows":
            counters[name] = values
        use = f"left out: {reason}" if reason else "feature"
        account.append([name, kind, int(values.isna().sum()), use])
    columns = reading.columns = pd.DataFrame(account, columns=["column", "type", "gaps", "use"])
    if not features:  # with nothing else, 0, 1, 2, … is what the user means to learn from
        features = counters
        columns.loc[columns["column"].isin(list(counters)), "use"] = "feature"
    if not features:
        uses = "; ".join(f"{name!r}: {use}" for name, _, _, use in account[:20])
        raise ValueError(f"No column is left to learn from ({uses}). Name free text with text=.")
    texts = [str(name) for name, kind, _, _ in account if kind == "text" and name in features]
    return pd.DataFrame(features)[keep], texts


def _feature(reader: TableReader, name: str, reading: Reading) -> pd.Series:
    values, unread = reader.column(name, forgive=STRAY_SHARE)
    if isinstance(values.dtype, pd.CategoricalDtype):  # beside a gap, 1 would become "1.0"
        return values.cat.rename_categories(str).astype(object)
    if len(unread) and values.nunique() <= 10:  # categories such as 1, 2, 3 and "more"
        return reader.words(name)
    if values.dtype.kind == "f":
        infinite = np.isinf(values.to_numpy(dtype=float, na_value=np.nan))
        values, unread = values.mask(infinite), np.union1d(unread, np.flatnonzero(infinite))
    for row in unread[:1]:
        reading.warnings.append(
            f"In the column {name!r}, {len(unread):,} of the cells could not be read like the rest "
            f"and count as gaps. The first is {str(reader.cells[name].iloc[row])[:80]!r}, in "
            f"{reader.sheet.where(row)}."
        )
    return values


def _is_prose(values: pd.Series) -> bool:
    distinct = values.dropna().unique()
    spaced = (re.sub(f"[{UNSPACED}]{{2}}", " word ", str(cell)) for cell in distinct[:1000])
    words = float(np.mean([len(cell.split()) for cell in spaced] or [0]))
    varied = len(distinct) > min(20, values.count() / 2)
    return (
        words >= 6 or (words >= 3 and varied) or (words >= 1.5 and len(distinct) > MAX_CATEGORIES)
    )


def _reason_to_leave_out(name: str, values: pd.Series, kind: str, text: Any) -> str:
    if kind == "text":
        return "" if text is None or name in text else "free text that was not chosen as text"
    count, distinct = values.count(), values.nunique()
    if distinct <= 0.9 * count or count < 2:
        return ""
    is_whole = values.dtype.kind in "iuf" and (values.dropna() % 1 == 0).all()
    if ID_NAME.fullmatch(name) and (is_whole or kind == "category"):
        return "it is an id"
    if kind == "category" and count >= 10:
        return "it looks like an id, as nearly every row has its own value"
    counts_rows = is_whole and distinct == count == values.max() - values.min() + 1
    if counts_rows and (count >= 100 or (count >= 10 and values.min() in (0, 1))):
        return "it only numbers the rows"
    return ""


def _one_spelling(name: str, values: pd.Series, reading: Reading) -> pd.Series:
    """Join red, Red. and RED under the commonest. Codes like a and A, or mW and MW, stay apart."""
    commonest: dict[str, str] = {}
    changes = {}
    for word in values.value_counts().index:
        ordinary = isinstance(word, str) and len(word) > 1
        if ordinary and word in (word.lower(), word.upper(), word.title(), word.capitalize()):
            first = commonest.setdefault(_plain_form(word), word)
            changes.update({word: first} if first != word else {})
    for word, first in list(changes.items())[:1]:
        reading.notes.append(f"In {name!r}, spellings such as {word!r} and {first!r} count as one.")
    return values.replace(changes) if changes else values


def _plain_form(word: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", word).casefold().removesuffix(".").split())


def _warn_of_labels(table: pd.DataFrame, y: np.ndarray, reading: Reading) -> None:
    words = sorted(label for label in set(y) if isinstance(label, str))
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(_plain_form(word), []).append(word)
    for alike in [group for group in spellings.values() if len(group) > 1][:1]:
        reading.warnings.append(
            f"The labels {' and '.join(map(repr, alike))} differ only in case or form, yet are "
            "different classes. If they are one, spell them alike."
        )
    among_numbers = len(words) > 2 and all(is_gap(word) or is_value(word) for word in words)
    for word in filter(is_gap, words):
        remark = f"{word!r} counts as a class. For no label, leave the cell empty."
        (reading.warnings if among_numbers else reading.notes).append(remark)
    codes = pd.factorize(y)[0]
    for name, values in table.items():
        if len(y) >= 20 and np.array_equal(pd.factorize(values)[0], codes):
            reading.warnings.append(
                f"The column {name!r} gives the label away: each of its values is one class."
            )
