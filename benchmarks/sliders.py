"""The Python work behind each of the playground's sliders, from the event to the figures' JSON."""

import statistics
import time

from csts_core.views.playground import Playground

DEFAULTS = {"alpha": 2.0, "beta": 0.5, "gamma": 0.5, "t": 0.1}
MOVES = {
    "alpha": [0.5, 1.0, 1.5, 3.0, 4.0, 6.0, 8.0],
    "beta": [0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0],
    "gamma": [0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0],
    "t": [0.0, 0.05, 0.15, 0.2, 0.3, 0.4, 0.5],
    "budget": [0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0],
    "seed": [1, 2, 3, 4, 5, 6, 7],
    "query": [0, 10, 20, 40, 60, 80, 100],
}


def main() -> None:
    playground = Playground("blobs", None, 0.15, 0, 1, "none", within_leaf="random", **DEFAULTS)
    print("Playground, default settings: CPU time of a move to a value that is not cached\n")
    print("| slider | median, ms | slowest, ms |\n| --- | --- | --- |")
    for name, values in MOVES.items():
        control, times = playground.controls[name], []
        default = control.value
        for value in values:
            start = time.process_time()
            control.value = value
            times.append(1000 * (time.process_time() - start))
        control.value = default
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")


if __name__ == "__main__":
    main()
