"""The audit: items drawn at random, which say how good the labels are and when to stop."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csts_core.sampler import Sampler
from csts_core.tree_sampler import TreeSampler
from csts_lab.labelling.estimates import UNKNOWN_SHARE, Estimate, accuracy, total_cost, wilson
from csts_lab.labelling.result import Labelled, Trainer

FOLDS = 5
RECENT = 0.25  # the share of the answers that count as the last minutes
UNKNOWN_GAIN = Estimate(math.nan, -1.0, 1.0)


@dataclass(frozen=True)
class Progress:
    """What `Desk.progress` returns. An `Estimate` has `estimate`, `low` and `high`.

    Attributes:
        left: the rows that are neither labelled nor skipped.
        audited: the answers that were drawn at random. Five are needed for any accuracy.
        rest: the seconds that labelling all that is left would take. It needs ten timed items.
        accuracy: the share of the export's predicted and tree-assigned labels that are right.
        on_audit: the share of the audit that they get right, with its plain binomial interval.
        assigned: the same for the tree-assigned labels alone.
        recent: the seconds that the last quarter of the answers took.
        changed: the share of the predicted labels that those answers changed.
        gain: what they added to the accuracy.
    """

    left: int
    audited: int
    rest: Estimate
    accuracy: Estimate = UNKNOWN_SHARE
    on_audit: Estimate = UNKNOWN_SHARE
    assigned: Estimate = UNKNOWN_SHARE
    recent: float = 0.0
    changed: float = math.nan
    gain: Estimate = UNKNOWN_GAIN


def audit_row(sampler: Sampler, share: float, taken: int, seed: int) -> int | None:
    """A random open row if it is the audit's turn after `taken` items, and otherwise None.

    The draw depends on nothing else, so it is the same after an undo or a restart.
    """
    if math.floor((taken + 1) * share + 1e-9) == math.floor(taken * share + 1e-9):
        return None
    rows = sampler.open_rows()
    return int(np.random.default_rng([seed, taken]).choice(rows)) if len(rows) else None


def progress(
    sampler: Sampler,
    audit: np.ndarray,
    given: Any = (),
    skips: Mapping[int, float | None] | None = None,
    t: float = 0.0,
    tree: TreeSampler | None = None,
    estimator: Any = None,
) -> Progress:
    """Score each fifth of the `audit` rows by a model, and a tree, that were made without it."""
    rows, codes, costs = sampler.known()
    unlabelled = np.setdiff1d(np.arange(sampler.X.shape[0]), rows)
    left = np.setdiff1d(unlabelled, sampler.skipped)
    skipped = [row for row in sampler.skipped.tolist() if (skips or {}).get(row)]
    timed = np.r_[rows[~np.isnan(costs)], skipped].astype(int)
    seconds = np.r_[costs[~np.isnan(costs)], [(skips or {})[row] for row in skipped]]
    rest = total_cost(sampler.X, timed, seconds, np.isin(timed, audit), left)
    places = np.flatnonzero(np.isin(rows, audit))
    found = Progress(len(left), len(places), rest)
    if len(places) < FOLDS or not len(unlabelled):
        return found

    trainer = Trainer(sampler, audit, estimator)
    own = np.flatnonzero(~np.isin(rows, given))
    is_recent = np.isin(np.arange(len(rows)), own[-math.ceil(RECENT * len(own)) :])

    def label_all(keep: np.ndarray) -> tuple[Labelled, np.ndarray]:
        assigned: Any = ((), ())
        if t and tree:
            grown = tree.replay(0)
            for row, code, cost in zip(rows[keep], codes[keep], costs[keep], strict=True):
                grown.tell(row, sampler.classes[code], None if np.isnan(cost) else cost)
            assigned = grown.assigned(t)
        return trainer.label_all(keep, assigned), assigned[0]

    scores = []
    for held in (places[fold::FOLDS] for fold in range(FOLDS)):
        keep, truth = ~np.isin(np.arange(len(rows)), held), codes[held]
        now, assigned = label_all(keep)
        before = label_all(keep & ~is_recent)[0].codes
        # The sampler has since taken hard rows, so those left can be easier than the audit.
        shift = now.confidence[unlabelled].mean() - now.confidence[rows[held]]
        new, old = now.codes[rows[held]], before[rows[held]]
        changed = np.full(len(held), (now.codes != before)[unlabelled].mean())
        is_assigned = np.isin(rows[held], assigned)
        scores.append(np.c_[new == truth, old == truth, new != old, is_assigned, shift, changed])
    is_right, was_right, differs, is_assigned, shift, changed = np.vstack(scores).T

    # Only a label that changed can have gained, and the audit says how many of those did.
    wins = (1 + is_right - was_right)[differs > 0] / 2
    share_won = wilson(wins.mean(), len(wins)) if len(wins) else Estimate(0.5, 0.0, 1.0)
    return replace(
        found,
        accuracy=accuracy(is_right, shift.mean()),
        on_audit=wilson(is_right.mean(), len(is_right)),
        assigned=wilson(is_right @ is_assigned / max(is_assigned.sum(), 1), int(is_assigned.sum())),
        recent=float(np.nansum(costs[is_recent])),
        changed=float(changed.mean()),
        gain=Estimate(*(float(changed.mean() * (2 * share - 1)) for share in share_won)),
    )
