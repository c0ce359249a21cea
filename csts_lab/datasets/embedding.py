"""Vectors for texts and images, from a pretrained model. Each item is embedded once."""

from __future__ import annotations

import hashlib
import os
import re
import sqlite3
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

TEXT_MODEL = "intfloat/e5-small-v2"
IMAGE_MODEL = "facebook/dinov2-small"
MAX_ITEMS = 200_000
BATCH = 32
CACHE_FILE = "embeddings-v1.sqlite"

Function = Callable[[list[str]], Any]
Embed = bool | str | os.PathLike | Function | None


def check_embed(embed: Any) -> Embed:
    """`embed` as given, or None for each way of saying no."""
    if isinstance(embed, bool | np.bool_):
        return True if embed else None
    if embed is None or callable(embed) or isinstance(embed, str | os.PathLike):
        return None if embed == "" else embed
    raise ValueError(
        "embed must be True, a model's name or folder, or a function from a list of values to an "
        f"array, not {embed!r}."
    )


class Embedder:
    """Turns texts, or the paths of images, into vectors, and remembers them.

    A model's vectors are also kept in the user's cache folder, under the item's content. A
    function's are not, since nothing tells when it has changed.
    """

    def __init__(self, embed: Embed, images: bool = False) -> None:
        self.images = images
        model = (IMAGE_MODEL if images else TEXT_MODEL) if embed is True else embed
        self.model: Any = model
        if isinstance(model, str | os.PathLike):
            folder = Path(model).expanduser()
            if folder.is_dir():
                self.model = str(folder.resolve())
            elif isinstance(model, os.PathLike) or model.startswith(("/", ".", "~")):
                raise FileNotFoundError(f"There is no model to embed with in the folder {folder}.")
        self._vectors: dict[str, np.ndarray] = {}

    def __call__(self, items: Sequence[str] | np.ndarray) -> np.ndarray:
        """A row for each item. An empty item gets NaN."""
        new = [item for item in dict.fromkeys(items) if item and item not in self._vectors]
        if len(new) > MAX_ITEMS:
            raise ValueError(
                f"There are {len(new):,} items to embed, and the limit is {MAX_ITEMS:,}. "
                "Take a random sample of the table."
            )
        if new and callable(self.model):
            self._vectors.update(zip(new, self._checked(self.model(new), new), strict=True))
        elif new:
            self._embed_with_cache(new)
        gap = np.full(self._width or 0, np.nan)
        return np.array([self._vectors.get(item, gap) for item in items], dtype=float)

    @property
    def _width(self) -> int | None:
        return next(map(len, self._vectors.values()), None)

    def _embed_with_cache(self, items: list[str]) -> None:
        version = _version(self.model)
        keys = {item: hashlib.sha256(version + self._content(item)).digest() for item in items}
        with closing(_open_cache()) as cache:
            for item, key in keys.items():
                found = cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
                if found:
                    self._vectors[item] = np.frombuffer(found[0], "<f4")
            # A batch is padded to its longest text, so like lengths go together.
            new = sorted((item for item in items if item not in self._vectors), key=len)
            if not new:
                return
            model = _load(self.model, self.images)
            unit = " images" if self.images else " texts"
            with tqdm(desc="Embedding", total=len(new), unit=unit, delay=1, leave=False) as bar:
                for start in range(0, len(new), BATCH):
                    batch = new[start : start + BATCH]
                    vectors = normalize(self._checked(model(batch), batch)).astype("<f4")
                    self._vectors.update(zip(batch, vectors, strict=True))
                    rows = [(keys[item], self._vectors[item].tobytes()) for item in batch]
                    with cache:  # saved batch by batch, so an interrupted run goes on from here
                        cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                    bar.update(len(batch))

    def _content(self, item: str) -> bytes:
        return Path(item).read_bytes() if self.images else item.encode(errors="replace")

    def _checked(self, result: Any, items: list[str]) -> np.ndarray:
        wanted = f"embed must give a row of {self._width or 'finite'} numbers for each value"
        try:
            vectors = np.array(result.toarray() if hasattr(result, "toarray") else result, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{wanted}: {error}") from error
        rows, width = vectors.shape if vectors.ndim == 2 else (0, 0)
        if rows != len(items) or not width or self._width not in (None, width):
            raise ValueError(f"{wanted}, but gave shape {vectors.shape} for {len(items):,} values.")
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise ValueError(f"embed gave NaN or infinity for {items[finite.argmin()][:80]!r}.")
        return vectors


def _version(model: str) -> bytes:
    """What identifies a model: its name, and for a folder its files' sizes and times too."""
    files = sorted(Path(model).rglob("*")) if Path(model).is_absolute() else []
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((model, stamps)).encode()).digest()


def _open_cache() -> sqlite3.Connection:
    path = user_cache_path("csts") / CACHE_FILE
    table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(path, timeout=60).execute(table).connection
    except (OSError, sqlite3.Error) as error:
        message = f"Embeddings cannot be kept in {path} ({error}). If it is damaged, delete it."
        warnings.warn(message, stacklevel=2)
        return sqlite3.connect(":memory:").execute(table).connection


def _load(model: str, images: bool) -> Function:
    try:
        return (_image_model if images else _text_model)(model, _version(model))
    except ImportError as error:
        raise ImportError(
            f"Embedding with a model needs the optional extra `embed` ({error}). In the project's "
            'folder, run: pip install ".[embed]". Or give embed= a function of your own.'
        ) from error
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not load {model!r} as a model for {'images' if images else 'text'}. Check the "
            "name and the network: a model comes once from the Hugging Face hub. To work without "
            f"a network, copy the model's folder here and give that as embed=. The cause: {error}"
        ) from error


@lru_cache(maxsize=1)
def _text_model(name: str, version: bytes) -> Function:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    prompt = "query: " if re.search(r"\be5\b", Path(name).name) else None  # as E5 was trained
    return lambda texts: model.encode(texts, prompt=prompt, show_progress_bar=False)


@lru_cache(maxsize=1)
def _image_model(name: str, version: bytes) -> Function:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    prepare, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)

    @torch.inference_mode()
    def embed(paths: list[str]) -> Any:
        pixels = [prepare(open_image(path), return_tensors="pt").pixel_values for path in paths]
        states = model(pixel_values=torch.cat(pixels)).last_hidden_state
        # A transformer sums an image up in its first token; a convolutional net gives a map.
        return (states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))).float().numpy()

    return embed


def open_image(path: str) -> Any:
    """The image as a viewer shows it: upright, and on white where it is transparent."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith(("I", "F")):  # 16 bits or more, which convert() would clip
                levels = np.asarray(image, float)
                image = Image.fromarray(np.uint8(255 * levels.clip(0) / (levels.max() or 1)))
            image = image.convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from error
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
