"""What labelling ends with: a model, and every row's label with where it came from."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from csts_core import checks
from csts_core.sampler import label_array
from csts_core.strategies import learner
from csts_core.strategies.logistic import Logistic
from csts_lab.labelling.session import Session
from csts_lab.tables.spreadsheet import write_csv

COLUMNS = ("label", "seconds", "label_source", "query_order")
SOURCES = ("given", "answered", "tree-assigned", "predicted")


@dataclass
class Model:
    """A classifier that speaks in the labels. `fitted` knows them by their place in `labels`."""

    fitted: Any
    labels: np.ndarray

    @property
    def classes_(self) -> np.ndarray:
        return self.labels[self.fitted.classes_]

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self.fitted.predict(checks.check_pool(X))]

    def predict_proba(self, X: Any) -> np.ndarray:
        return learner.class_probabilities(self.fitted, checks.check_pool(X))


@dataclass(repr=False)
class Result:
    """`model` is None until there is a label. `table` has the file's columns, and COLUMNS."""

    model: Model | None
    table: pd.DataFrame

    @property
    def counts(self) -> pd.DataFrame:
        """How many rows each class has from each source."""
        counts = pd.crosstab(self.table["label"].dropna().map(str), self.table["label_source"])
        return counts.reindex(columns=list(SOURCES), fill_value=0).rename_axis(columns=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, in which text stays text for a spreadsheet."""
        write_csv(self.table, path)


def finish(
    table: pd.DataFrame,
    session: Session,
    assigned: tuple[np.ndarray, np.ndarray],
    earlier_seconds: np.ndarray,
    estimator: Any = None,
) -> Result:
    """Fit to the answered, given and assigned rows, and predict the rest."""
    rows, codes, costs = session.known()
    classes = session.sampler.classes
    labels, sources = np.full((2, len(table)), None)
    seconds, order = np.full((2, len(table)), np.nan)
    model = None
    if len(rows):
        if estimator is None:
            estimator = Logistic(learner.tune_C(session.X[rows], codes))
        code_of = {label: code for code, label in enumerate(classes)}
        train = np.r_[rows, assigned[0]]
        targets = np.r_[codes, [code_of[label] for label in assigned[1].tolist()]].astype(int)
        model = Model(learner.fit(estimator, session.X[train], targets), label_array(classes))
        labels[:], sources[:] = model.predict(session.X), "predicted"
        labels[train] = model.labels[targets]
        sources[assigned[0]], sources[rows], sources[session.given] = (
            "tree-assigned",
            "answered",
            "given",
        )
        seconds[rows], seconds[session.given] = costs, earlier_seconds[session.given]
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
        ),
    )


def _key(name: object) -> str:
    return "_".join(str(name).casefold().split())
