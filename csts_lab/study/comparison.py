"""The paper's protocol (§4.1): strategies on the same splits, scored along the budget."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from csts_core.checks import check_classes, check_costs, check_count, check_range
from csts_core.sampler import Sampler
from csts_core.strategies import STRATEGIES, make_sampler, parameters
from csts_core.strategies.learner import check_estimator
from csts_lab.datasets.dataset import Dataset
from csts_lab.study.scoring import Scorer, check_t
from csts_lab.study.simulation import simulate
from csts_lab.study.store import Store, code_fingerprint, data_fingerprint, run_key

Factory = Callable[[Any, list[Any], int], Sampler]

# Names for the same queries, scored another way: name -> (whose queries, how).
RESCORED: dict[str, tuple[str, dict[str, Any]]] = {
    "csts_t0": ("csts", {"t": 0.0}),
    "csts_optimal": ("csts", {"t": "optimal"}),
    "cshs_propagated": ("cshs", {"propagate": True}),
}
UPPER_BOUNDS = {"csts_optimal": "picks t by the test rows", "roi_true_costs": "sees every cost"}
NAMES = (*STRATEGIES, *RESCORED, "roi_true_costs")


def compare(
    data: Dataset,
    strategies: Iterable[str] | Mapping[str, Factory | str],
    repeats: int = 10,
    budget: float = 0.3,
    estimator: Any = None,
    t: float | str = "cv",
    random_state: int = 0,
    n_jobs: int = 1,
    store: str | os.PathLike[str] | None = None,
    *,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Test accuracy at each budget of 0.01, 0.02, … for each strategy and repeat.

    `strategies` lists names from `NAMES`, or maps display names to such a name or to a
    `factory(X, classes, random_state)`. `store` is a folder that keeps finished runs, and
    `scheduler` the address of a Dask cluster. docs/interface.md has the rest.
    """
    if not isinstance(data, Dataset):
        raise ValueError(f"data must be a Dataset, as load_dataset gives, not {type(data)}")
    check_classes(data.classes)
    check_costs(data.costs, len(data))
    if pd.isna(data.y).any():
        raise ValueError(f"row {pd.isna(data.y).argmax()} has no label; a comparison needs all")
    named, repeats = _named(strategies), check_count("repeats", repeats, 1)
    steps = math.floor(100 * check_range("budget", budget, 0.01) + 1e-9)
    protocol = Protocol(
        data,
        steps,
        check_estimator(estimator),
        check_t(t),
        check_count("random_state", random_state),
    )
    shelf = None if store is None else Store(store)
    keys = _keys(named, repeats, replace(protocol)) if shelf else {}
    curves: dict[tuple[str, int], pd.DataFrame] = {}
    runs: dict[tuple[int, Any], Run] = {}

    def keep(name: str, repeat: int, curve: pd.DataFrame) -> None:
        names = {"dataset": data.name, "cost": data.cost_name, "strategy": name, "repeat": repeat}
        curves[name, repeat] = pd.DataFrame(names | {c: curve[c] for c in curve if c not in names})

    for repeat in range(repeats):
        for name, strategy in named.items():
            if shelf and (stored := shelf.get(keys[name, repeat])) is not None:
                keep(name, repeat, stored)
                continue
            base, how = RESCORED.get(strategy if isinstance(strategy, str) else "", (strategy, {}))
            run = Run(base, repeat, protocol)
            runs.setdefault((repeat, base if isinstance(base, str) else id(base)), run).scorings[
                name
            ] = how
    finished = _execute(list(runs.values()), n_jobs, scheduler)
    title = f"{data.name}, {data.cost_name}"
    for repeat, scored in tqdm(
        finished, title, len(runs), leave=False, unit="run", smoothing=0, disable=not progress
    ):
        for name, curve in scored.items():
            keep(name, repeat, curve)
            if shelf:
                shelf.put(keys[name, repeat], curves[name, repeat])
    return pd.concat([curves[n, r] for n in named for r in range(repeats)], ignore_index=True)


def split_of(data: Dataset, repeat: int, random_state: int = 0) -> tuple[Dataset, Dataset]:
    """The pool and the test rows that `compare` uses for a repeat."""
    return data.split(random_state * 2**32 + repeat)


@dataclass
class Protocol:
    data: Dataset
    steps: int  # budgets are hundredths, up to this many
    estimator: Any
    t: float | str
    random_state: int
    _latest: tuple[int, tuple[Dataset, Dataset]] | None = None

    def split(self, repeat: int) -> tuple[Dataset, Dataset]:
        """A repeat's split, which the runs that follow each other in one process share."""
        latest = self._latest
        if latest is None or latest[0] != repeat:
            latest = self._latest = repeat, split_of(self.data, repeat, self.random_state)
        return latest[1]


@dataclass
class Run:
    """One strategy's queries on one split, and the ways to score them.

    It travels to a worker whole, inside its task. Data that Dask scattered beforehand would be
    lost with a worker, but a task is simply sent again.
    """

    strategy: Factory | str
    repeat: int
    protocol: Protocol
    scorings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __call__(self) -> tuple[int, dict[str, pd.DataFrame]]:
        with _thread_pools().limit(limits=1):  # the number of threads changes a sum's rounding
            pool, test = self.protocol.split(self.repeat)
            budgets = np.arange(1, self.protocol.steps + 1) / 100
            sampler = self._sampler(pool)
            simulate(sampler, pool.y, pool.costs, budgets[-1])
            scorer = Scorer(pool, test, self.protocol.estimator)
            return self.repeat, {
                name: scorer.curve(sampler, budgets, **{"t": self.protocol.t, **how})
                for name, how in self.scorings.items()
            }

    def _sampler(self, pool: Dataset) -> Sampler:
        seeds = np.random.SeedSequence([self.protocol.random_state, self.repeat])
        seed, name = int(seeds.generate_state(1)[0]), self.strategy
        if not isinstance(name, str):
            sampler = name(pool.X.copy(), list(pool.classes), seed)
            if not all(hasattr(sampler, method) for method in ("ask", "tell", "release")):
                raise ValueError(f"a factory must return a Sampler, not {sampler!r}")
            return sampler
        params: dict[str, Any] = {}
        if name == "roi_true_costs":
            name, params = "roi", {"true_costs": pool.costs}
        if "estimator" in parameters(name):
            params["estimator"] = self.protocol.estimator
        return make_sampler(name, pool.X, pool.classes, random_state=seed, **params)


_thread_pools = cache(ThreadpoolController)


def _named(strategies: Any) -> dict[str, Factory | str]:
    strategies = [strategies] if isinstance(strategies, str) else strategies
    named = dict(strategies) if isinstance(strategies, Mapping) else {s: s for s in strategies}
    if not named:
        raise ValueError("there are no strategies to compare")
    for name, strategy in named.items():
        if not isinstance(name, str):
            raise ValueError(f"give {name!r} a name: strategies={{'mine': factory}}")
        if not callable(strategy) and strategy not in NAMES:
            raise ValueError(f"unknown strategy {strategy!r}; choose from {', '.join(NAMES)}")
    return named


def _keys(
    named: dict[str, Factory | str], repeats: int, protocol: Protocol
) -> dict[tuple[str, int], str]:
    estimator = protocol.estimator
    learner = None if estimator is None else code_fingerprint("the estimator", estimator)
    marks = {
        name: strategy if isinstance(strategy, str) else code_fingerprint(name, strategy)
        for name, strategy in named.items()
    }
    settings = [protocol.steps, learner, protocol.t, protocol.random_state]
    keys: dict[tuple[str, int], str] = {}
    for repeat in range(repeats):
        split = [data_fingerprint(part) for part in protocol.split(repeat)]
        keys |= {(name, repeat): run_key(split, marks[name], repeat, settings) for name in named}
    return keys


def _execute(runs: list[Run], n_jobs: int, scheduler: str | None) -> Iterator[Any]:
    """Each run's result, as soon as it is finished."""
    if not runs:
        return
    with ExitStack() as stack:
        if scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError("a scheduler needs Dask: install csts's `dask` extra") from None
            stack.enter_context(Client(scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(Run.__call__)(run) for run in runs)
