"""Embedded text and images. The tests named real_model download models, and need the extra."""

import os
import pickle
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression

from csts_core import TreeSampler
from csts_lab import Dataset, load_dataset, simulate
from csts_lab.datasets import embedding
from csts_lab.datasets.embedded import SCALE
from csts_lab.datasets.images import holds_images

real_model = pytest.mark.skipif(
    not find_spec("sentence_transformers") and os.environ.get("CI") != "true",
    reason="needs the extra `embed`",
)
PETS = ["My dog barks.", "A kitten purrs", "Puppies love walks", "Feed the hamster!"]
MONEY = ["Interest rates rose", "Banks lend cash.", "Shares fell sharply", "Pay your taxes!"]


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(embedding, "user_cache_path", lambda name: tmp_path / "cache")


def by_topic(texts):
    noise = [np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.1, 3) for text in texts]
    return np.array([[text in PETS, text in MONEY, 0] for text in texts]) + noise


def notes(embed=by_topic, texts=PETS + MONEY):
    table = pd.DataFrame({"note": texts})
    labels = ["pets" if text in PETS else "money" for text in texts]
    return Dataset(table, labels, np.ones(len(texts)), text=["note"], embed=embed)


def draw(path, shape, shift=0):
    image = Image.new("RGB", (64, 64), "white")
    getattr(ImageDraw.Draw(image), shape)([8 + shift, 8, 44 + shift, 44 + shift], "navy")
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def shapes(folder, shifts):
    rows = [(f"img/{s} {n}.png", s, 1) for s in ("ellipse", "rectangle") for n in shifts]
    for (name, shape, _), shift in zip(rows, shifts * 2, strict=True):
        draw(folder / name, shape, shift)
    pd.DataFrame(rows, columns=["photo", "label", "seconds"]).to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def corners(paths):
    return [np.asarray(Image.open(path).convert("L"), float)[9::8, 9::8].ravel() for path in paths]


@pytest.fixture
def batches(monkeypatch):
    """What reaches a stand-in for every named model."""
    seen = []
    monkeypatch.setattr(embedding, "_load", lambda *_: lambda x: seen.append(x) or by_topic(x))
    return seen


def test_each_item_is_embedded_once_for_all_parts():
    seen = []
    data = notes(
        lambda texts: seen.extend(texts) or by_topic(texts), [*PETS, *MONEY, PETS[0], None]
    )
    for part in (data, *data.split(0), *data.sample(6).split(1)):
        assert np.isfinite(part.X.data).all()
    assert sorted(seen) == sorted(PETS + MONEY)
    assert data.X[9].nnz == 0  # an empty text lies at the mean


def test_the_cache_is_keyed_by_model_and_item(batches, tmp_path):
    first = notes("some/model")
    assert (notes("some/model").X != first.X).nnz == 0 and len(batches) == 1
    notes("some/model", ["A new text", *PETS])
    assert batches[1:] == [["A new text"]]
    weights = tmp_path / "model" / "weights"
    weights.parent.mkdir()
    for content, calls in [("old", 3), ("retrained", 4)]:
        weights.write_text(content)
        notes(weights.parent), notes(str(weights.parent))
        assert len(batches) == calls


def test_an_image_is_cached_by_its_content(batches, tmp_path):
    table = shapes(tmp_path, [0, 4])
    Dataset.from_table(table, embed=True)
    draw(tmp_path / "img" / "ellipse 0.png", "ellipse", 9)
    Dataset.from_table(table, embed=True)
    assert [Path(path).name for path in batches[1]] == ["ellipse 0.png"]


def test_a_damaged_cache_is_reported_and_only_costs_time(batches, tmp_path):
    first = notes(True)
    (tmp_path / "cache" / embedding.CACHE_FILE).write_text("not a database" * 99)
    with pytest.warns(UserWarning, match="delete it"):
        assert (notes(True).X != first.X).nnz == 0


def test_the_test_rows_do_not_shape_the_features():
    pool, test = notes().split(0)
    alone = notes(texts=pool.table["note"].tolist())
    np.testing.assert_allclose(pool.X.toarray(), alone.X.toarray())
    np.testing.assert_allclose(test.X.toarray(), alone.encode(test.table).toarray())
    assert pool.X.toarray().var(axis=0).sum() == pytest.approx(SCALE**2, rel=0.2)


def test_a_pickle_carries_its_vectors(batches):
    data = notes(True)
    copy = pickle.loads(pickle.dumps(data))
    assert (copy.split(0)[1].X != data.split(0)[1].X).nnz == 0 and len(batches) == 1


def test_a_rule_on_an_embedding_names_typical_items():
    data = notes()
    tree = TreeSampler(data.X, random_state=0)
    simulate(tree, data.y, data.costs, 1.0)
    column, threshold = (tree.nodes().at[0, name] for name in ("column", "threshold"))
    inside = data.X[:, column].toarray().ravel() <= threshold
    _, like, _, unlike, _ = data.describe(column, -np.inf, threshold).split('"')
    texts = data.table["note"]
    assert like in set(texts[inside]) and unlike in set(texts[~inside])
    assert data.y[data.typical([0, 4, 5, 6])] == "money"


def test_a_rule_on_a_stem_says_what_it_parts():
    data = notes(texts=["treated well", "well treats", "treating", "so ill", "ill"])
    assert data.feature_names[:3] == ['note has "ill"', 'note has "treat…"', 'note has "well"']
    long, _, short = data.X[:3, 1].toarray().ravel()
    assert data.describe(1, long / 2, np.inf) == 'note has "treat…"'
    assert data.describe(1, -np.inf, long / 2) == 'note lacks "treat…"'
    assert data.describe(1, (long + short) / 2, np.inf) == 'note has "treat…", in a short text'


@pytest.mark.parametrize(
    ("embed", "error", "cause"),
    [
        (3, ValueError, "embed must be True"),
        (lambda texts: np.ones((2, 3)), ValueError, r"shape \(2, 3\) for 8 values"),
        (lambda texts: np.ones(8), ValueError, "a row of"),
        (lambda texts: texts, ValueError, "a row of"),
        (lambda texts: np.full((8, 2), np.nan), ValueError, "NaN.*My dog"),
        ("./no such folder", FileNotFoundError, "no model"),
    ],
)
def test_a_bad_embed_is_explained(embed, error, cause):
    with pytest.raises(error, match=cause):
        notes(embed)


def test_what_cannot_be_embedded_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="iris has neither"):
        load_dataset("iris", "wide", embed=True)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"pip install.*\[embed\]"):
        notes("some/model")
    monkeypatch.setattr(embedding, "MAX_ITEMS", 7)
    with pytest.raises(ValueError, match="limit is 7"):
        notes()


def test_images_count_from_their_tables_folder(tmp_path):
    data = Dataset.from_table(shapes(tmp_path / "old", [0, 1, 2]), embed=corners)
    assert data.images == ("photo",) and data.table["photo"][0] == "img/ellipse 0.png"
    assert data.describe(0, 0, np.inf).count(".png") == 2
    new = data.encode(shapes(tmp_path / "new", [2]))
    np.testing.assert_allclose(new, data.X[[2, 5]], atol=1e-9)
    np.testing.assert_allclose(
        data.encode(pd.DataFrame({"photo": ["img\\ellipse 2.png"]})), new[:1]
    )
    (tmp_path / "old" / "img" / "rectangle 1.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"1 of the images.*'img/rectangle 1.png'"):
        Dataset.from_table(tmp_path / "old" / "t.csv", embed=corners)
    assert not holds_images(pd.Series(["see a.png", "call me", None, "later"]))


def test_an_image_is_read_as_a_viewer_shows_it(tmp_path):
    path = str(tmp_path / "a.png")
    Image.new("RGBA", (2, 2), (0, 0, 0, 0)).save(path)
    assert embedding.open_image(path).getpixel((0, 0)) == (255, 255, 255)
    Image.fromarray(np.array([[1000, 4000]], np.uint16)).save(path)
    assert embedding.open_image(path).getpixel((0, 0)) == (63, 63, 63)
    Path(path).write_text("no picture")
    with pytest.raises(ValueError, match=r"a\.png cannot be read"):
        embedding.open_image(path)


def test_new_rows_are_read_as_the_sets_own(tmp_path):
    heading = "id;Size;day;wait;colour;floor;ok;label;seconds\n"
    rows = [
        f"{i};{i},5;2024-03-{i + 10};1:{i + 10};{['red', 'blue'][i % 2]};{[1, 'top'][i % 3 > 0]};"
        f"{i % 4 == 0};{i % 5 > 2};1\n"
        for i in range(18)
    ]
    (tmp_path / "old.csv").write_text(heading + "".join(rows))
    data = Dataset.from_table(tmp_path / "old.csv")
    (tmp_path / "new.csv").write_text(heading.lower() + rows[0].replace("red", "Red").upper())
    np.testing.assert_allclose(data.encode(tmp_path / "new.csv"), data.X[:1])
    np.testing.assert_allclose(data.encode(data.table[3:4]), data.X[3:4])
    np.testing.assert_allclose(data.encode(data.table[:1].assign(floor=1.0, wait=70)), data.X[:1])
    with pytest.warns(UserWarning, match="no number.*'big'"):
        assert data.encode(data.table[:1].assign(Size="big"))[0, 0] == pytest.approx(0)
    with pytest.raises(ValueError, match="lack the column 'day'"):
        data.encode(data.table.drop(columns="day"))


def predicted(data, rows):
    return LogisticRegression().fit(data.X, data.y).predict(data.encode(rows)).tolist()


@real_model
def test_real_models_for_text_and_images(tmp_path):
    """One test, since importing the library is most of its time."""
    new = pd.DataFrame({"note": ["Our cat sleeps", "Inflation hurts savers"]})
    assert predicted(notes(True), new) == ["pets", "money"]

    from sentence_transformers import SentenceTransformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    SentenceTransformer(name).save(str(tmp_path / "model"))
    assert abs(notes(name).X - notes(tmp_path / "model").X).max() < 1e-3
    (tmp_path / "empty").mkdir()
    with pytest.raises(OSError, match=r"Could not load.*network"):
        notes(tmp_path / "empty")

    table = shapes(tmp_path / "old", [0, 8])
    data = Dataset.from_table(table, embed=True)
    assert predicted(data, shapes(tmp_path / "new", [4])) == ["ellipse", "rectangle"]
    with pytest.raises(OSError, match="as a model for images"):
        Dataset.from_table(table, embed=name)
