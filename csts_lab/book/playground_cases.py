"""The playground's named cases, and the words that explain its choices."""

from typing import Any, NamedTuple

from csts_lab.book.playground_runs import C
from csts_lab.datasets.named import GENERATED


class Case(NamedTuple):
    dataset: str
    cost: str
    learner: str
    t: float
    shade: str
    sentence: str


# Each was chosen by its mean over many seeds, and each opens on the same seed.
CASES = {
    "where it wins": Case(
        *("checkerboard", "wide", "nearest_neighbour", 0.0, "cost"),
        "A kind case, picked to show the idea. Prices differ a lot, and the learner (nearest "
        "neighbour) gains from every label. So it pays to buy more where they are cheap: in the "
        "pale leaves.",
    ),
    "the paper's setting": Case(
        *("moons", "reverse_distance", "logistic", 0.0, "probability"),
        "The paper's learner and its main cost, dear near the class boundary, on made-up points. "
        "Prices differ little, so there are few bargains to find.",
    ),
    "where free labels hurt": Case(
        *("blobs", "reverse_distance", "logistic", 0.3, "impurity"),
        "At t = 0.3, leaves that are still mixed label their own rows. The wrong labels (×) "
        "mislead the learner: the dotted curve has the same queries without free labels.",
    ),
    "real data": Case(
        *("breast_cancer", "wide", "logistic", 0.0, "probability"),
        "Real tumours, with made-up prices. The prices depend on all 30 measurements, and a tree "
        "that cuts one at a time hardly finds the cheap rows.",
    ),
}
OWN = "your own settings"

# The words under a picker tell what its present choice means.
MEANINGS = {
    "case": {name: case.sentence for name, case in CASES.items()},
    "dataset": {
        **dict.fromkeys(GENERATED, "made up; the real sets are listed last"),
        "breast_cancer": "real: tumours, by 30 measurements",
        "wine": "real: wines, by 13 measurements",
        "digits": "real: handwriting, in 64 pixels",
        "iris": "real: flowers, by 4 measurements",
    },
    "cost": {
        "reverse_distance": "dear near the class boundary",
        "distance": "dear far from the class boundary",
        "wide": "very unequal, and easy to predict",
        "rough": "very unequal, and hard to predict",
    },
    "learner": {
        "logistic": f"a straight boundary, with C = {C:g}",
        "nearest_neighbour": "copies the nearest label",
        "decision_tree": "a tree of its own, grown in full",
        "svm": "a smooth, curved boundary",
    },
    "within_leaf": {
        "random": "ask for any of its rows",
        "uncertainty": "ask where a classifier is least sure",
        "representative": "ask for the row nearest its centre",
        "least_cost": "ask next to its cheapest answer",
    },
}


def case_settings(name: str) -> dict[str, Any]:
    return {key: value for key, value in CASES[name]._asdict().items() if key != "sentence"}


def case_of(dataset: str, cost: str, learner: str) -> str:
    """The case with this data, cost and learner. Moving a slider stays within a case."""
    return next((name for name, case in CASES.items() if case[:3] == (dataset, cost, learner)), OWN)
