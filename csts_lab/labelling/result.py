"""What labelling ends with: a model, and every row's label with where it came from."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csts_core import checks
from csts_core.sampler import Sampler, label_array
from csts_core.strategies import learner
from csts_core.strategies.logistic import Logistic
from csts_lab.datasets.dataset import Dataset
from csts_lab.labelling.session import Session
from csts_lab.tables.spreadsheet import write_csv

COLUMNS = ("label", "seconds", "label_source", "query_order", "confidence")
SOURCES = ("given", "answered", "tree-assigned", "predicted")


@dataclass
class Model:
    """A classifier that takes raw rows, as a DataFrame or a file, or an array like `data.X`."""

    fitted: Any
    labels: np.ndarray
    names: np.ndarray | None = None  # by which `fitted` knows the labels; by default 0, 1, 2, …
    data: Dataset | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def classes_(self) -> np.ndarray:
        return self.labels[self.codes(self.fitted.classes_)]

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self.codes(self.fitted.predict(self._features(X)))]

    def predict_proba(self, X: Any) -> np.ndarray:
        return learner.class_probabilities(self.fitted, self._features(X))

    def codes(self, names: np.ndarray) -> np.ndarray:
        """The places in `labels` of classes as `fitted` names them."""
        return names if self.names is None else pd.Index(self.names).get_indexer(pd.Index(names))

    def _features(self, X: Any) -> Any:
        if (data := self.data) is None:
            return checks.check_pool(X)
        if isinstance(X, list | pd.Series) and len(X) and all(isinstance(x, str) for x in X):
            X = pd.DataFrame({data.table.columns[0]: list(X)})
        is_raw = isinstance(X, str | os.PathLike | pd.DataFrame)
        if isinstance(X, pd.DataFrame) and X.shape[1] == data.X.shape[1]:
            is_numbers = all(dtype.kind in "iuf" for dtype in X.dtypes)
            is_raw = not is_numbers or set(data.table) <= set(map(str, X))
        return data.encode(X, **self.reading) if is_raw else checks.check_pool(X)


@dataclass(repr=False)
class Result:
    """What `Desk.finish` returns.

    Attributes:
        model: the fitted classifier, or None until there is a label.
        table: the file's own cells, with `label`, `seconds`, `label_source`, `query_order` and
            `confidence` for each row.
    """

    model: Model | None
    table: pd.DataFrame

    @property
    def counts(self) -> pd.DataFrame:
        """How many rows each class has from each source."""
        counts = pd.crosstab(self.table["label"].dropna().map(str), self.table["label_source"])
        return counts.reindex(columns=list(SOURCES), fill_value=0).rename_axis(columns=None)

    def predict(self, rows: Any) -> np.ndarray:
        """Labels for new raw rows: a DataFrame or a file like the desk's, or a list of texts."""
        if self.model is None:
            raise ValueError("There is no model yet: no item has a label.")
        return self.model.predict(rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, whole or not at all. Text stays text for a spreadsheet."""
        write_csv(self.table, path)


class Labelled(NamedTuple):
    """A model, each row's class by its place in `classes`, and the model's probability of that."""

    model: Model
    codes: np.ndarray
    confidence: np.ndarray


class Trainer:
    """Fits the export's model to a sampler's answers, or to some of them.

    The rows in `audit` have no say in the choice of C, so a model that is fitted without one of
    them has learnt nothing from it.
    """

    def __init__(self, sampler: Sampler, audit: Any = (), estimator: Any = None) -> None:
        self.X, self.classes = sampler.X, sampler.classes
        self.rows, self.codes, self.costs = sampler.known()
        self.is_audit = np.isin(self.rows, audit)
        self.estimator = learner.check_estimator(estimator)
        if estimator is None:
            chosen = ~self.is_audit
            self.estimator = Logistic(learner.tune_C(self.X[self.rows[chosen]], self.codes[chosen]))

    def label_all(self, keep: Any, assigned: tuple[Any, Any] = ((), ())) -> Labelled:
        """Label the pool from the answers at `keep`, and the rows and labels a tree assigned."""
        code_of = {label: code for code, label in enumerate(self.classes)}
        rows = np.r_[self.rows[keep], assigned[0]].astype(int)
        known = np.r_[self.codes[keep], [code_of[label] for label in assigned[1]]].astype(int)
        is_ours = isinstance(self.estimator, Logistic)
        names = np.arange(len(self.classes)) if is_ours else learner.class_labels(self.classes)
        try:
            fitted = learner.fit(self.estimator, self.X[rows], names[known])
            model = Model(fitted, label_array(self.classes), names)
            codes = model.codes(fitted.predict(self.X))
        except ValueError as error:
            learner.check_learner(self.estimator, self.X, self.classes, first=rows)
            raise ValueError(
                f"{len(rows)} labels are too few for the estimator: {error}"
            ) from error
        codes[rows] = known
        is_label = codes[:, None] == model.codes(fitted.classes_)
        confidence = (learner.class_probabilities(fitted, self.X) * is_label).sum(axis=1)
        return Labelled(model, codes, confidence)


def finish(
    table: pd.DataFrame,
    session: Session,
    assigned: tuple[np.ndarray, np.ndarray],
    earlier_seconds: np.ndarray,
    estimator: Any = None,
) -> Result:
    """Fit to the answered, given and assigned rows, predict the rest, and add all to `table`."""
    rows, _, costs = session.known()
    labels, sources = np.full((2, len(table)), None)
    seconds, order, confidence = np.full((3, len(table)), np.nan)
    model = None
    if len(rows):
        trainer, given = Trainer(session.sampler, session.audit, estimator), session.given
        model, codes, confidence = trainer.label_all(slice(None), assigned)
        labels[:], sources[:], confidence[rows] = model.labels[codes], "predicted", np.nan
        sources[assigned[0]], sources[rows], sources[given] = "tree-assigned", "answered", "given"
        seconds[rows], seconds[given] = costs, earlier_seconds[given]
        answered = rows[sources[rows] == "answered"]
        order[answered] = np.arange(1, len(answered) + 1)
    clashes = {name: f"{name} (original)" for name in table if _key(name) in COLUMNS}
    return Result(
        model,
        table.rename(columns=clashes).assign(
            label=pd.Series(labels, dtype=object),
            seconds=seconds,
            label_source=sources,
            query_order=pd.array(order, dtype="Int64"),
            confidence=confidence.round(3),
        ),
    )


def _key(name: object) -> str:
    return "_".join(str(name).casefold().split())
