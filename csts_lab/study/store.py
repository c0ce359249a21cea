"""A folder of finished runs, each named after everything that decides its result."""

import hashlib
import json
import os
import pickle
import sys
import sysconfig
import uuid
import warnings
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher
from scipy import sparse

from csts_lab.datasets.dataset import Dataset

FORMAT = 1
# Raise this with any change that alters seeded queries or scores. Older runs then still open
# with `read_store`, but no longer stand in for new ones.
RESULTS_VERSION = 1


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        if self.folder.is_file():
            raise ValueError(f"store must be a folder, but {self.folder} is a file")
        self.folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> pd.DataFrame | None:
        path = self.folder / f"{key}.json"
        return _read(path) if path.exists() else None

    def put(self, key: str, curve: pd.DataFrame) -> None:
        """Whole or not at all, even if the process is killed."""
        partial = self.folder / f"{uuid.uuid4().hex}.partial"
        partial.write_text(json.dumps({"format": FORMAT, "curve": curve.to_dict("list")}))
        partial.replace(self.folder / f"{key}.json")


def read_store(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Every run in a store, in the columns of `compare`, with each run's `key`."""
    runs = {path.stem: _read(path) for path in sorted(Path(folder).expanduser().glob("*.json"))}
    curves = [curve.assign(key=key) for key, curve in runs.items() if curve is not None]
    if not curves:
        raise ValueError(f"there are no finished runs in {folder}")
    return pd.concat(curves, ignore_index=True)


def _read(path: Path) -> pd.DataFrame | None:
    try:
        run = json.loads(path.read_bytes())
        version = run["format"]
        if version == FORMAT:
            return pd.DataFrame(run["curve"])
    except (ValueError, KeyError, TypeError) as error:
        warnings.warn(f"ignoring the damaged run {path}: {error}", stacklevel=2)
        return None
    raise ValueError(f"{path} has format {version}, from a later release; upgrade csts to read it")


def run_key(*parts: Any) -> str:
    """A file name for a run that these plain values decide."""
    return hashlib.sha256(json.dumps([RESULTS_VERSION, *parts]).encode()).hexdigest()[:32]


def data_fingerprint(data: Dataset) -> str:
    """Of what a run sees: the encoded features, the labels and the costs."""
    X, digest = data.X, hashlib.sha256()
    arrays = [X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]
    for array in (*arrays, data.costs):
        digest.update(np.ascontiguousarray(array, dtype="<f8").tobytes())
    digest.update(json.dumps([X.shape, data.y.tolist(), data.classes], default=str).encode())
    return digest.hexdigest()


def code_fingerprint(name: str, thing: Any) -> str:
    """Of a factory or an estimator: its settings, and the user's own code that it reaches."""
    try:
        return _CodeHasher(hash_name="sha256").hash(thing)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{name} cannot be stored: it refers to something that cannot be pickled ({error}), "
            "so a change in it would go unnoticed"
        ) from error


class _CodeHasher(NumpyHasher):
    """Pickle knows a function only by its name. This looks inside those that a user can edit."""

    def reducer_override(self, thing: Any) -> Any:
        parts: list[Any]
        if isinstance(thing, ModuleType):
            source = getattr(thing, "__file__", None) if _is_editable(thing.__name__) else None
            parts = [thing.__name__, source and Path(source).read_bytes()]
        elif isinstance(thing, CodeType):
            parts = [thing.co_code, thing.co_consts, thing.co_names]
        elif isinstance(thing, frozenset):
            parts = sorted(map(repr, thing))
        elif isinstance(thing, staticmethod | classmethod | property):
            parts = [thing.fget if isinstance(thing, property) else thing.__func__]
        elif isinstance(thing, FunctionType) and (
            _is_editable(thing.__module__) or "<" in thing.__qualname__
        ):
            names = sorted(_names(thing.__code__) & thing.__globals__.keys())
            parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__]
            parts += [cell.cell_contents for cell in thing.__closure__ or ()]
            parts += [thing.__globals__[name] for name in names]
        elif isinstance(thing, type) and _is_editable(thing.__module__):
            own = {k: v for k, v in vars(thing).items() if callable(v) or not _is_hidden(k)}
            parts = [thing.__bases__, *sorted(own.items())]
        else:
            return NotImplemented
        return list, (), None, iter(parts)  # as a list's items, parts may refer back to `thing`


def _is_hidden(name: str) -> bool:
    return name.startswith(("__", "_abc_")) or name.endswith("_request")


def _names(code: CodeType) -> set[str]:
    inner = [_names(const) for const in code.co_consts if isinstance(const, CodeType)]
    return set(code.co_names).union(*inner)


def _is_editable(module: str | None) -> bool:
    """True for a notebook's or a script's code, and False for an installed library's."""
    if (module or "").partition(".")[0] in {"csts_core", *sys.stdlib_module_names}:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    libraries = sysconfig.get_path("purelib"), sysconfig.get_path("platlib")
    return module == "__main__" or not file or not file.startswith(libraries)
