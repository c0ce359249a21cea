"""The time from an answer to the next item, on a pool of 100,000. The target is 200 ms."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from csts_lab.labelling.desk import Desk
from csts_lab.views.desk import DeskWidget

ROWS, ANSWERS, UNDOS = 100_000, 300, 20


def numbers(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A made-up table, with its labels and seconds."""
    X = rng.normal(size=(ROWS, 20))
    labels = X[:, :5].sum(axis=1) + rng.normal(size=ROWS) > 0
    return pd.DataFrame(X).add_prefix("x"), labels, 3 * np.exp(X[:, 5] / 2)


def text(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Texts of 5 to 40 words, from a vocabulary of 20,000 with Zipf's frequencies."""
    lengths, chances = rng.integers(5, 41, ROWS), 1 / np.arange(1, 20_001)
    words = rng.choice(len(chances), lengths.sum(), p=chances / chances.sum())
    texts = np.split(words, lengths.cumsum()[:-1])
    table = pd.DataFrame({"text": [" ".join(f"w{word}" for word in one) for one in texts]})
    return table, np.array([(one % 2).mean() > 0.45 for one in texts]), 1 + lengths / 4


POOLS = {  # how each is made, and how many labels are given
    "20 numbers": (numbers, 0),
    "20 numbers, 10,000 given": (numbers, 10_000),
    "text": (text, 0),
}


def milliseconds(widget: DeskWidget, **request: object) -> tuple[float, float]:
    """From a request until the next item is sent, and until the tree is sent too."""
    sent: list[float] = []
    widget.front.observe(note := lambda _: sent.append(time.perf_counter()), "state")
    start = time.perf_counter()
    widget.handle({"turn": widget.front.state["turn"], **request})
    end = time.perf_counter()
    widget.front.unobserve(note, "state")
    assert not widget.front.state["error"], widget.front.state["error"]
    return 1000 * (sent[0] - start), 1000 * (end - start)


def main() -> None:
    print(f"Labelling {ANSWERS} of {ROWS:,} rows: the kernel's time, with each answer synced\n")
    print(
        "| pool | strategy | next item, ms: median | 95% | slowest | with the tree: median "
        "| slowest | undo, slowest | reopening, s |\n" + "| --- " * 9 + "|"
    )
    for name, (make, given) in POOLS.items():
        table, labels, seconds = make(np.random.default_rng(0))
        table["label"] = np.where(np.arange(ROWS) < given, np.where(labels, "yes", "no"), None)
        for strategy in ("csts", "thrift"):
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "answers.jsonl")
                settings = {"classes": ["no", "yes"], "strategy": strategy, "random_state": 0}
                widget, times = DeskWidget(Desk(table, log, minutes=600, **settings)), []
                for _ in range(ANSWERS):
                    row = widget.front.state["row"]
                    answer = {"index": int(labels[row]), "seconds": float(seconds[row])}
                    times.append(milliseconds(widget, action="answer", **answer))
                undo = max(milliseconds(widget, action="undo")[0] for _ in range(UNDOS))
                start = time.perf_counter()
                Desk(table, log).session.close()
                reopening = time.perf_counter() - start
            item, whole = np.array(times).T
            figures = [*np.quantile(item, [0.5, 0.95, 1]), np.median(whole), whole.max(), undo]
            cells = [name, strategy, *(f"{figure:.0f}" for figure in figures), f"{reopening:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
