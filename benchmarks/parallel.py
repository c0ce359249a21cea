"""`compare` on two cores against one, the start of its workers included."""

import time

from csts_lab import compare, load_dataset

STRATEGIES = ["csts", "random", "margin", "roi"]


def main() -> None:
    data, times = load_dataset("digits", cost="wide"), []
    compare(data, STRATEGIES, repeats=1, budget=0.02, progress=False)  # compiles
    for n_jobs in (1, 2):
        start = time.perf_counter()
        compare(data, STRATEGIES, repeats=6, n_jobs=n_jobs, progress=False)
        times.append(time.perf_counter() - start)
    one, two = times
    print(
        f"compare on digits: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}× faster"
    )
