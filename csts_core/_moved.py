"""Import paths of earlier releases, kept for users' programs, notebooks and pickles.

Nothing is imported from its new place until an old path asks for it.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

# "module" or "module:name" under csts_core -> where it is now. A package's entry also covers
# the modules in it that have none of their own.
MOVED = {
    "cli": "csts_lab.cli",
    "columns": "csts_core._engine.columns",
    "compiling": "csts_core._engine.compiling",
    "explaining": "csts_core._engine.explaining",
    "labelling": "csts_lab.labelling",
    "learner": "csts_core.strategies.learner",
    "logistic": "csts_core.strategies.logistic",
    "nodes": "csts_core._engine.nodes",
    "resources": "csts_lab.resources",
    "skactiveml": "csts_lab.skactiveml",
    "splits": "csts_core._engine.splits",
    "spreadsheet": "csts_lab.tables.spreadsheet",
    "study": "csts_lab.study",
    "study.cache": "csts_lab.datasets.cache",
    "study.catalogue": "csts_lab.datasets.catalogue",
    "study.claims": "csts_lab.study.replication.claims",
    "study.costs": "csts_lab.datasets.costs",
    "study.dataset": "csts_lab.datasets.dataset",
    "study.datasets": "csts_lab.datasets.named",
    "study.encoding": "csts_lab.datasets.encoding",
    "study.files": "csts_lab.tables.files",
    "study.findings": "csts_lab.study.replication.findings",
    "study.from_table": "csts_lab.datasets.from_table",
    "study.generated": "csts_lab.datasets.generated",
    "study.layout": "csts_lab.tables.layout",
    "study.parameter_claims": "csts_lab.study.replication.parameter_claims",
    "study.results": "csts_lab.study.replication.results",
    "study.seeds": "csts_lab.datasets.seeds",
    "study.sensitivity": "csts_lab.study.replication.sensitivity",
    "study.speculative": "csts_lab.datasets.speculative",
    "study.spellings": "csts_lab.tables.spellings",
    "study.tables": "csts_lab.tables.reader",
    "tree": "csts_core._engine.tree",
    "views": "csts_lab.views",
    "views.beyond": "csts_lab.book.beyond",
    "views.lessons": "csts_lab.book.lessons",
    "views.playground": "csts_lab.book.playground",
    "views.playground_runs": "csts_lab.book.playground_runs",
    "views.replication": "csts_lab.book.replication",
    "views.site": "csts_lab.book.site",
    "views.your_data": "csts_lab.book.your_data",
    "strategies.likeness": "csts_core.strategies.kernels",
    ":Dataset": "csts_lab:Dataset",
    ":Session": "csts_lab:Session",
    ":compare": "csts_lab:compare",
    ":load_dataset": "csts_lab:load_dataset",
    ":read_speculative_corpus": "csts_lab:read_speculative_corpus",
    ":read_table": "csts_lab:read_table",
    ":simulate": "csts_lab:simulate",
    "learner:class_chances": "csts_core.strategies.learner:class_probabilities",
    "strategies.likeness:Likeness": "csts_core.strategies.kernels:Kernels",
    "strategies.cost_tree:CostModel": "csts_core.strategies.cost_model:CostModel",
    "strategies.cost_tree:TrueCosts": "csts_core.strategies.cost_model:TrueCosts",
    "strategies.cost_tree:above_zero": "csts_core.strategies.cost_model:above_zero",
    "study.claims:judge": "csts_lab.study.replication.claims:check_claims",
    "study.from_table:dataset_from": "csts_lab.datasets.dataset:dataset_from",
    "study.parameter_claims:judge_readings": (
        "csts_lab.study.replication.parameter_claims:check_readings"
    ),
    "study.parameter_claims:judge_sensitivity": (
        "csts_lab.study.replication.parameter_claims:check_sensitivity"
    ),
    "study.results:measure": "csts_lab.study.replication.results:run_cases",
    "views.desk:nobody_is_there": "csts_lab.views.desk:is_headless",
    "views.lessons.why_cost_matters:priced": (
        "csts_lab.book.lessons.why_cost_matters:with_cost_spread"
    ),
}


def names_of(module: str) -> list[str]:
    """The names that have left an old module."""
    prefix = f"{_key(module)}:"
    return [key.removeprefix(prefix) for key in MOVED if key.startswith(prefix)]


def getattr_of(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of an old module: it finds each name in its new place."""

    def find(name: str) -> Any:
        if target := MOVED.get(f"{_key(module)}:{name}"):
            home, _, attribute = target.partition(":")
            return getattr(import_module(home), attribute)
        if not name.startswith("__") and _new_path(f"{module}.{name}"):
            return import_module(f"{module}.{name}")
        if not (path := _new_path(module)):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        new = import_module(path)
        if name == "__all__":
            public = getattr(new, name, [each for each in vars(new) if each[0] != "_"])
            return [*public, *names_of(module)]
        return getattr(new, name)

    return find


def _key(module: str) -> str:
    return module.partition(".")[2]


def _new_path(module: str) -> str | None:
    if not module.startswith("csts_core."):
        return None
    if _key(module) in MOVED:
        return MOVED[_key(module)]
    package, _, last = module.rpartition(".")
    home = _new_path(package)
    exists = home and hasattr(import_module(home), "__path__") and find_spec(f"{home}.{last}")
    return f"{home}.{last}" if exists else None


class _OldModule(ModuleType):
    def __dir__(self) -> list[str]:
        return self.__all__

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting, such as a limit, must reach the code that reads it."""
        if name.startswith("__") or isinstance(value, _OldModule):
            super().__setattr__(name, value)
        else:
            setattr(import_module(str(_new_path(self.__name__))), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(import_module(str(_new_path(self.__name__))), name)


class _Importer(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (new := _new_path(name)) or not (spec := find_spec(new)):
            return None
        return ModuleSpec(name, self, is_package=spec.submodule_search_locations is not None)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = import_module(str(_new_path(module.__name__))).__doc__
        vars(module)["__getattr__"] = getattr_of(module.__name__)

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        code = f"import runpy; runpy.run_module({_new_path(name)!r}, run_name='__main__')"
        return compile(code, name, "exec")


sys.meta_path.append(_Importer())
