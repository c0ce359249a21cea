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
from csts_lab.tables.reader import Column, TableReader
from csts_lab.tables.spellings import amount, is_gap, is_value

BOOKKEEPING = ("label", "seconds", "label_source", "query_order", "confidence")  # of an export
RECORD = "left out: a record of the labelling"
ID, LIKE_ID = "it is an id", "it looks like an id, as nearly every row has its own value"
COUNTER = "it only numbers the rows (if it measures something, shuffle them)"
MAX_CLASSES = 1_000
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|no\.?|nr\.?)|id[\W_].*|.*#)|.*[a-z](Id|ID|No|Nr)"
)
POSITION_NAME = re.compile(r"(?i)index|idx|row|no\.?|nr\.?|#|unnamed:? \d+")  # changes on sorting
TIME_OF_DAY = r"(?i)([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?"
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
    id: str | None = None  # the column that tells the items apart, if one does
    ids: list[str] | None = field(default=None, repr=False)  # its cells, for every row
    origin: tuple = field(default=(), repr=False, compare=False)  # what it takes to read it again

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"origin": ()}  # a pickle must not carry the whole file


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
    cost: str | Sequence[str] | None,
    text: str | Sequence[str] | None,
    keep_unlabelled: bool = False,
) -> Parts:
    """A table's features, labels and costs. Warnings are left in the result's `reading`."""
    size, sheet = len(reader.cells), reader.sheet
    options = reader.decimal, reader.dayfirst, label, cost, text, keep_unlabelled
    reading = Reading(
        size, notes=list(sheet.notes), origin=(sheet.source or sheet.written, *options)
    )
    artificial = cost if isinstance(cost, str) and cost in COSTS and not reader.find(cost) else None
    label = _heading(reader, label, "label", optional=keep_unlabelled and label in (None, "label"))
    no_cost = bool(artificial) or (keep_unlabelled and cost == "seconds")
    timed = list(filter(None, (_heading(reader, name, "cost", no_cost) for name in _listed(cost))))
    if text is not None:
        text = [str(_heading(reader, name, "text")) for name in _listed(text)]
    named = [label, *timed, *(text or [])]
    if twice := [name for name in named if named.count(name) > 1]:
        raise ValueError(f"The column {twice[0]!r} can be only one of label, cost and text.")

    y = _labels(reader, label) if label else np.full(size, None)
    unfit = _not_answered(reader, reading, keep_unlabelled)
    for rows in unfit.values():
        y[rows] = None
    unfit["no label"] = pd.isna(y)
    costs = (
        _costs(reader, timed, reading)
        if timed
        else np.full(size, np.nan if keep_unlabelled else 1.0)
    )
    unfit["no cost"] = np.isnan(costs)
    keep = np.ones(size, dtype=bool)
    if not keep_unlabelled:
        for reason, rows in unfit.items():
            if (keep & rows).any():
                reading.rows_left_out[reason] = int((keep & rows).sum())
            keep &= ~rows
        y = pd.Series(y[keep]).infer_objects().to_numpy()
        _check_classes(y, str(label), reading)

    roles = dict.fromkeys(timed, "cost") | ({label: "label"} if label else {})
    table, text = _features(reader, reading, roles, text, keep, y)
    cost_name = "seconds" if timed[1:] else [*timed, "unknown" if keep_unlabelled else "uniform"][0]
    if not keep_unlabelled:
        _warn_of_labels(table, y, reading)
    return Parts(table, y, costs[keep], text, np.flatnonzero(keep), cost_name, artificial, reading)


def warn(reading: Reading | None) -> None:
    """Raise a reading's warnings at the user's line, which called our caller."""
    for message in reading.warnings if reading else []:
        warnings.warn(message, stacklevel=3)


def _listed(names: Any) -> list:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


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
    if infinite := [row for row, value in enumerate(labels) if value in (np.inf, -np.inf)]:
        raise ValueError(f"In {name!r}, {reader.sheet.where(infinite[0])} has an infinite label.")
    return np.array(labels, dtype=object)


def _costs(reader: TableReader, names: list[str], reading: Reading) -> np.ndarray:
    """One column of costs, or the time from the first of two columns to the second."""
    if len(names) > 2:
        raise ValueError("The cost is one column, or two: the start and the end.")
    values, unread = _elapsed(reader, names, reading) if names[1:] else reader.numbers(names[0])
    cells = reader.cells[names[-1]]
    first = next((cell for cell in cells.dropna()[:100] if amount(cell)), None)
    if getattr(amount(first), "unit", "") == "m" and values.dtype.kind != "m":  # as a cost, minutes
        values = pd.to_timedelta(values, unit="m")
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
        if first is not None and not names[1:]:
            example = f"{first} is {values[cells == first].iloc[0]:g}"
            reading.notes.append(f"The times in {names[0]!r} were turned into seconds: {example}.")
    costs = values.to_numpy(dtype=float, na_value=np.nan)
    if len(bad := np.union1d(unread, np.flatnonzero((costs < 0) | np.isinf(costs)))):
        row = bad[0]
        fault = "is negative" if costs[row] < 0 else "is not a number"
        fault += " in the unit of the other costs" * bool(row in unread and amount(cells[row]))
        raise ValueError(
            f"The cost in {reader.sheet.where(row)}, {str(cells[row])[:80]!r} in the column "
            f"{names[-1]!r}, {f'comes before {names[0]!r}' if names[1:] else fault}. A cost is a "
            "number from 0 up, a time like 1:23, or empty if unknown. For a start and an end, give "
            f"cost=('start', 'end'). Rows with such a fault: {len(bad):,}."
        )
    return costs


def _elapsed(reader: TableReader, names: list[str], reading: Reading) -> Column:
    """End minus start, each a date with its time, a time of day or a clock's count."""
    ends, kinds = [], set()
    for name in names:
        if is_clock := is_time_of_day(reader, name):  # here 17:06 is not 17 minutes
            moments = "2000-01-01 " + reader.words(name)
            values, unread = Column(pd.to_datetime(moments, format="mixed", errors="coerce"))
        else:
            values, unread = reader.column(name, with_strays=True)
        kind = "f" if values.dtype.kind in "iu" else values.dtype.kind
        kinds.add((kind, is_clock))
        if len(unread) or kind not in "fmM" or len(kinds) > 1:
            where = f": see {reader.sheet.where(unread[0])}" if len(unread) else ""
            raise ValueError(f"{names[0]!r} and {names[1]!r} must hold times of one kind{where}.")
        ends.append(pd.to_datetime(values, utc=True) if kind == "M" else values)
    spans, day = ends[1] - ends[0], pd.Timedelta(days=1)
    unit = "in their own unit" if kind == "f" else "in seconds"
    if is_clock and (overnight := spans < -day / 2).any():
        spans, unit = spans.mask(overnight, spans + day), f"{unit}; {overnight.sum()} pass midnight"
    reading.notes.append(f"A cost is {names[1]!r} minus {names[0]!r}, {unit}.")
    return Column(spans)


def is_time_of_day(reader: TableReader, name: str) -> bool:
    """Whether each cell could be a clock's time. A duration such as 1:23 could too."""
    cells = pd.Series([str(cell) for cell in reader.cells[name].dropna() if not is_gap(cell)])
    return len(cells) > 0 and cells.str.fullmatch(TIME_OF_DAY).all()


def _not_answered(reader: TableReader, reading: Reading, is_pool: bool) -> dict[str, np.ndarray]:
    """The rows of a labelling session's export whose label came from the tree or the model."""
    if reader.sheet.tasks is not None:
        return {"skipped": reader.sheet.tasks["skipped"].to_numpy()}
    heading = reader.find("label_source")
    sources = reader.words(heading).fillna("").astype(str).str.lower() if heading else pd.Series()
    is_export = sources.isin(["answered", "tree-assigned", "predicted", "given"]).any()
    if (is_export or reader.find("query_order")) and not is_pool:
        reading.warnings.append(SAMPLER_WARNING)
    return {
        f"label {source}, not answered" if source else "no label": (sources == source).to_numpy()
        for source in sources.unique()
        if is_export and source not in ("answered", "given")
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
    y: np.ndarray,
) -> tuple[pd.DataFrame, list[str]]:
    """The feature columns of the rows to keep, and which of them are text."""
    if reader.find("label_source") or reader.find("query_order"):
        records = filter(None, map(reader.find, BOOKKEEPING))
        roles = dict.fromkeys(records, RECORD) | roles
    features, account, counters, ids = {}, [], {}, {}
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
        elif not reason and _follows_labels(values[keep], y) and _is_whole(values):
            reason = COUNTER
        if reason in (ID, LIKE_ID) and not POSITION_NAME.fullmatch(name):
            ids[name] = reason
        if not reason:
            features[name] = _one_spelling(name, values, reading) if kind == "category" else values
        elif reason.startswith("it only numbers"):
            counters[name] = values
        use = f"left out: {reason}" if reason else "feature"
        account.append([name, kind, int(values.isna().sum()), use])
    columns = reading.columns = pd.DataFrame(account, columns=["column", "type", "gaps", "use"])
    for name in sorted(ids, key=lambda name: ids[name] != ID):
        if reading.id is None and reader.cells[name].nunique() == reading.rows:
            reading.id, reading.ids = name, reader.words(name).tolist()
    if not features:  # with nothing else, 0, 1, 2, … is what the user means to learn from
        features = counters
        columns.loc[columns["column"].isin(list(counters)), "use"] = "feature"
    if not features:
        uses = "; ".join(f"{name!r}: {use}" for name, _, _, use in account[:20])
        raise ValueError(f"No column is left to learn from ({uses}). Name free text with text=.")
    texts = [str(name) for name, kind, _, _ in account if kind == "text" and name in features]
    return pd.DataFrame(features)[keep], texts


def _feature(reader: TableReader, name: str, reading: Reading) -> pd.Series:
    values, unread = reader.column(name, with_strays=True)
    if isinstance(values.dtype, pd.CategoricalDtype):  # beside a gap, 1 would become "1.0"
        return values.cat.rename_categories(str).astype(object)
    strays = reader.cells[name].iloc[unread]
    # One word that recurs marks a gap. Many words, or few values as in 1, 2, 3, "more", do not.
    is_mixed = strays.nunique() > 3 and len(strays) > 0.1 * len(values)
    is_scale = len(strays) and values.nunique() <= min(4, values.count() / 2)
    if values.dtype.kind == "f":
        infinite = np.isinf(values.to_numpy(dtype=float, na_value=np.nan))
        values, unread = values.mask(infinite), np.union1d(unread, np.flatnonzero(infinite))
    if len(unread):
        outcome = ", so it is read as words" if is_mixed or is_scale else " and count as gaps"
        reading.warnings.append(
            f"In the column {name!r}, {len(unread):,} of the cells could not be read like the rest"
            f"{outcome}. The first is {str(reader.cells[name].iloc[unread[0]])[:80]!r}, in "
            f"{reader.sheet.where(unread[0])}."
        )
    return reader.words(name) if is_mixed or is_scale else values


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and (values.dropna() % 1 == 0).all()


def _follows_labels(values: pd.Series, y: np.ndarray) -> bool:
    """Whether a column only rises or only falls, down a file that is sorted by label."""
    codes = pd.Series(pd.factorize(y)[0])[pd.notna(y)]
    is_sorted = len(codes) >= 10 and codes.is_monotonic_increasing and 0 < codes.max() < len(y) / 2
    if (
        not is_sorted
        or values.dtype.kind not in "iufM"
        or not (values := values.dropna()).is_unique
    ):
        return False
    return len(values) >= 10 and (values.is_monotonic_increasing or values.is_monotonic_decreasing)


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
    is_named = ID_NAME.fullmatch(name) or POSITION_NAME.fullmatch(name)
    if is_named and (_is_whole(values) or kind == "category"):
        return ID
    if kind == "category" and count >= 10:
        return LIKE_ID
    counts_rows = _is_whole(values) and distinct == count == values.max() - values.min() + 1
    is_counter = counts_rows and (count >= 100 or (count >= 10 and values.min() in (0, 1)))
    return "it only numbers the rows" if is_counter else ""


def _one_spelling(name: str, values: pd.Series, reading: Reading) -> pd.Series:
    """Join red, Red. and RED under the commonest. Codes like a and A, or mW and MW, stay apart."""
    commonest: dict[str, str] = {}
    changes = {}
    for word in values.value_counts().index:
        ordinary = isinstance(word, str) and len(word) > 1
        if ordinary and word in (word.lower(), word.upper(), word.title(), word.capitalize()):
            first = commonest.setdefault(_plain_form(word), word)
            changes.update({word: first} if first != word else {})
    if changes:
        word, first = next(iter(changes.items()))
        reading.notes.append(f"In {name!r}, spellings such as {word!r} and {first!r} count as one.")
    return values.replace(changes) if changes else values


def _plain_form(word: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", word).casefold().removesuffix(".").split())


def _warn_of_labels(table: pd.DataFrame, y: np.ndarray, reading: Reading) -> None:
    words = sorted(label for label in set(y) if isinstance(label, str))
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(_plain_form(word), []).append(word)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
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
        elif table.shape[1] > 1 and _follows_labels(values, y):
            reading.warnings.append(
                f"The column {name!r} may give the label away: both are sorted."
            )
