"""What the desk says: of its progress, of the tree's labels, and of a file that has changed."""

import math

from csts_lab.labelling.desk import Desk
from csts_lab.labelling.estimates import LEAST_TIMED, Estimate
from csts_lab.labelling.progress import Progress
from csts_lab.views.page import Item
from csts_lab.views.theme import escape

MOST_LOST_SHOWN = 50


def progress_text(progress: Progress, has_audit: bool = True) -> str:
    """A `Progress` as markdown. Each range is a 95% interval."""
    if not progress.left:
        return "No row is left to label."
    lines = [f"Rows left: {progress.left:,}. {_rest(progress.rest)}"]
    if math.isnan(progress.accuracy.estimate):
        lines.append(
            f"Their accuracy is not known until five random items are answered "
            f"({progress.audited} so far)."
            if has_audit
            else "Their accuracy is not known: `audit` is 0, so no item is drawn at random."
        )
        return "".join(f"- {line}\n" for line in lines)
    lines.append(
        f"Of the predicted labels, {_share(progress.accuracy)} are right, "
        f"going by {progress.audited:,} random items."
    )
    gain, low, high = (f"{100 * value:+z.0f}".replace("-", "−") for value in progress.gain)
    verdict = "The audit cannot tell whether they helped."
    if round(100 * progress.gain.low) > 0:
        verdict = "**They still helped.**"
    elif round(100 * progress.gain.high) <= 1:
        verdict = "**They added a point at most.**"
    lines.append(
        f"The last {progress.recent / 60:,.1f} minutes changed {progress.changed:.0%} of those "
        f"labels, and the accuracy by {gain} points ({low} to {high}). {verdict}"
    )
    return "".join(f"- {line}\n" for line in lines)


def audit_of_t(at_t: Progress, at_0: Progress) -> str:
    """What the audit says of the labels that a t above 0 lets the tree assign."""
    if math.isnan(at_t.accuracy.estimate):
        return "**Nothing vouches for the tree's labels**: that takes five audited answers."
    assigned = "The tree assigns no label to an audited item."
    if not math.isnan(at_t.assigned.estimate):
        assigned = f"Of the tree-assigned labels, {_share(at_t.assigned)} are right."
    return (
        f"{assigned} Of all unanswered rows, {_share(at_t.accuracy)} are right, "
        f"against {_share(at_0.accuracy)} at t = 0."
    )


def changes(desk: Desk) -> list[Item]:
    """How the file differs from when the log last saw it, and the answers that found no item."""
    items: list[Item] = ["".join(f"- {escape(line)}\n" for line in desk.changes)]
    if len(lost := desk.lost):
        warning = (
            f"> ⚠ **Answers that find no item in the file: {len(lost):,}.** They stay in the log "
            "and in `desk.lost`, and count again if their items come back."
        )
        items += [warning, lost.head(MOST_LOST_SHOWN)]
    return items


def _share(share: Estimate) -> str:
    return "**about {:.0%}** ({:.0%} to {:.0%})".format(*share)


def _rest(rest: Estimate) -> str:
    if math.isnan(rest.estimate):
        return f"Their cost is not known until {LEAST_TIMED} items are timed."
    seconds, unit = (3600, "hours") if rest.estimate > 7200 else (60, "minutes")
    digits = int(rest.estimate < 10 * seconds)
    amount, low, high = (f"{value / seconds:,.{digits}f}" for value in rest)
    return f"Labelling them all would take **about {amount} {unit}** ({low} to {high})."
