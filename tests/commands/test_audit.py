"""`audit` finds what was planted, and `similar` agrees with sorting all distances."""

import io
import signal
import subprocess
import tarfile
import time

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from samples import bytes_in, encoded, noise, rows_of, train_quickly, write_folder

FINDINGS = ["labels.csv", "duplicates.csv", "leaks.csv", "outliers.csv", "report.html"]
CHANGES = {
    "same": lambda image: image,
    "halved": lambda image: image.resize((image.width // 2, image.height // 2), Image.BILINEAR),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.8),
    "cropped": lambda image: image.crop((image.width // 14, 0, image.width * 34 // 35, image.height * 9 // 10)),
}


def striped(seed, upright):
    """Stripes of one direction under blotches that no other picture has."""
    blotches = np.asarray(Image.fromarray(noise(9, 9, seed=seed)).resize((96, 96), Image.BICUBIC))
    stripes = np.broadcast_to(np.sin(np.arange(96) / 1.5 + seed), (96, 96))
    return Image.fromarray((60 + 0.5 * blotches + 40 * (stripes if upright else stripes.T)).astype(np.uint8))


def saved(image, **options):
    return encoded(np.asarray(image), "JPEG" if options else "PNG", **options)


def findings_in(folder):
    return {name: (folder / name).read_bytes() for name in FINDINGS}


def pairs_in(table):
    return {frozenset((row["id"], row["other_id"])) for row in rows_of(table)}


def clusters(folder, count, dimensions=80, classes=5, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    points = random.normal(size=(count, dimensions)) + 0.7 * random.normal(size=(classes, dimensions))[labels]
    np.save(folder / "points.npy", points.astype(np.float32))
    np.save(folder / "labels.npy", labels)
    return points.astype(np.float32), labels


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    images = {f"{'upright' if n % 2 else 'flat'}/{n}.png": saved(striped(n, n % 2)) for n in range(60)}
    images["flat/<b>wrong.png"] = saved(striped(100, True))
    images["flat/blank.png"] = encoded(np.full((96, 96), 200, np.uint8))
    images["flat/broken.png"] = images["flat/0.png"][:100]
    images["flat/static.png"] = encoded(noise(96, 96))
    images["flat/jpeg.jpg"] = saved(striped(8, False), quality=30)
    for place, (name, change) in enumerate(CHANGES.items()):
        images[f"flat/{name}.png"] = saved(change(striped(2 * place, False)))
    write_folder(folder / "train", images)
    test = {"leak.png": CHANGES["cropped"](striped(21, True)), "new.png": striped(101, True)}
    write_folder(folder / "test", {name: saved(image) for name, image in test.items()})
    return folder


def test_every_planted_fault_is_found_in_images(hfm, pictures, tmp_path):
    before = bytes_in(pictures)
    words = ["audit", pictures / "train", "--against", pictures / "test", "-o"]
    result = hfm(*words, tmp_path / "one")
    assert bytes_in(pictures) == before
    labels = rows_of(tmp_path / "one/labels.csv")
    assert len(labels) == result["images"] == 68
    assert [labels[0][key] for key in ("id", "suggested", "flagged")] == ["flat/<b>wrong.png", "upright", "1"]
    planted = {frozenset((f"flat/{2 * place}.png", f"flat/{name}.png")) for place, name in enumerate(CHANGES)}
    assert pairs_in(tmp_path / "one/duplicates.csv") == planted | {frozenset(("flat/8.png", "flat/jpeg.jpg"))}
    assert [(row["id"], row["other_id"]) for row in rows_of(tmp_path / "one/leaks.csv")] == [
        ("upright/21.png", "leak.png")
    ]
    kinds = {row["id"]: row["kind"] for row in rows_of(tmp_path / "one/outliers.csv") if row["flagged"] == "1"}
    assert (
        kinds.items()
        >= {"flat/broken.png": "unreadable", "flat/blank.png": "blank", "flat/static.png": "outlier"}.items()
    )
    assert len(kinds) <= 5
    page = (tmp_path / "one/report.html").read_text()
    assert "wrong.png" in page and "<b>" not in page and result["measured_with"] in page
    hfm(*words, tmp_path / "three", ranks=3)
    assert findings_in(tmp_path / "three") == findings_in(tmp_path / "one")


def test_wrong_labels_of_vectors_are_found_even_where_a_copy_agrees(hfm, tmp_path):
    points, labels = clusters(tmp_path, 600)
    source = [tmp_path / "points.npy", "--labels", tmp_path / "labels.npy"]
    assert hfm("audit", *source)["flagged_labels"] == 0
    changed = labels.copy()
    changed[:30] = (labels[:30] + 1) % 5
    np.save(tmp_path / "points.npy", np.concatenate([points, points[:5], points[5:10] + np.float32(0.01)]))
    np.save(tmp_path / "labels.npy", np.concatenate([changed, changed[:10]]))
    np.save(tmp_path / "other.npy", points[[300]])
    result = hfm("audit", *source, "--against", tmp_path / "other.npy", "-o", tmp_path / "audit")
    rows = rows_of(tmp_path / "audit/labels.csv")
    suspects = {int(row["id"]): int(row["suggested"]) for row in rows[:40]}
    assert suspects == {row: labels[row % 600] for row in [*range(30), *range(600, 610)]}
    # These changes follow a rule, which is partly learned, so not all pass the cut-off.
    assert 30 <= result["flagged_labels"] <= 40
    assert pairs_in(tmp_path / "audit/duplicates.csv") == {frozenset((str(n), str(600 + n))) for n in range(10)}
    assert result["leaks"] == 1


@pytest.mark.parametrize("labels", [None, [0], [0, 0, 0], [0, 1], [0, 1, 2, 2], [0, 0, 1, 1]])
@pytest.mark.parametrize("shape", [(3,), (20, 20)])
def test_tiny_sets_are_audited_and_nothing_is_flagged(hfm, tmp_path, labels, shape):
    np.save(tmp_path / "x.npy", noise(len(labels or "abc"), *shape))
    np.save(tmp_path / "y.npy", labels or [])
    result = hfm(
        "audit", tmp_path / "x.npy", *(["--labels", tmp_path / "y.npy"] if labels else []), "-o", tmp_path / "a"
    )
    assert (result["labelled"], result["flagged_labels"], result["duplicates"]) == (len(labels or []), 0, 0)


def test_extracted_features_are_shown_with_their_images(hfm, pictures, tmp_path):
    model = train_quickly(hfm, pictures / "test", tmp_path / "m.hfm")
    hfm("extract", pictures / "train", "--model", model, "-o", tmp_path / "features", "--max-unreadable", 0.1)
    hfm("audit", tmp_path / "features", "--images", pictures / "train", "-o", tmp_path / "audit")
    assert '<img alt="flat/same.png"' in (tmp_path / "audit/report.html").read_text()
    assert "both hold" in hfm.refusal("audit", tmp_path / "features", "--against", pictures / "test")

    query = ["similar", pictures / "train/flat/same.png", "--top", 3, "--max-unreadable", 0.1, "--in"]
    stored = hfm(*query, tmp_path / "features", "--model", model)["neighbours"]
    assert stored == hfm(*query, pictures / "train", "--model", model)["neighbours"]
    assert [(row["other_id"], row["distance"]) for row in stored[:2]] == [("flat/0.png", 0), ("flat/same.png", 0)]
    assert hfm(*query, pictures / "train")["neighbours"][0]["other_id"] == "flat/0.png"
    assert "--model" in hfm.refusal(*query, tmp_path / "features")
    other = train_quickly(hfm, pictures / "test", tmp_path / "other.hfm", "layer2.gamma=0.5")
    assert "different models" in hfm.refusal(*query, tmp_path / "features", "--model", other)


@pytest.mark.parametrize(
    ("metric", "dtype", "queries"), [("euclidean", "f4", 900), ("cosine", "f8", 20), ("euclidean", "u1", 3)]
)
def test_similar_gives_the_exact_neighbours(hfm, tmp_path, metric, dtype, queries):
    points, labels = clusters(tmp_path, 1500)
    asked = (3 * np.random.default_rng(1).random((queries, 80))).astype(dtype)
    np.save(tmp_path / "asked.npy", asked)
    words = ["similar", tmp_path / "asked.npy", "--in", tmp_path / "points.npy", "--labels", tmp_path / "labels.npy"]
    hfm(*words, "--metric", metric, "--top", 4, "-o", tmp_path / "one.csv")
    left, right = asked.astype(float), points.astype(float)
    lengths = np.linalg.norm(left, axis=1)[:, None], np.linalg.norm(right, axis=1)
    products = left @ right.T
    distances = np.sqrt(lengths[0] ** 2 + lengths[1] ** 2 - 2 * products)
    if metric == "cosine":
        distances = 1 - products / lengths[0] / lengths[1]
    rows = rows_of(tmp_path / "one.csv")
    assert list(rows[0]) == ["id", "rank", "other_id", "other_label", "distance"]
    nearest = np.array([int(row["other_id"]) for row in rows]).reshape(queries, 4)
    assert np.take_along_axis(distances, nearest, 1) == pytest.approx(np.sort(distances)[:, :4], rel=1e-6)
    assert [float(row["distance"]) for row in rows] == pytest.approx(np.sort(distances)[:, :4].ravel(), rel=1e-5)
    assert [int(row["other_label"]) for row in rows] == list(labels[nearest].ravel())
    hfm(*words, "--metric", metric, "--top", 4, "-o", tmp_path / "two.csv", ranks=2)
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()


def test_similar_skips_the_query_itself_and_refuses_what_has_no_distance(hfm, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[0.0, 0], [1, 0], [5, 0]]))
    words = ["similar", tmp_path / "x.npy", "--in", tmp_path / "x.npy"]
    assert "".join(row["other_id"] for row in hfm(*words, "--skip-self")["neighbours"]) == "120210"
    assert "all zeros" in hfm.refusal(*words, "--metric", "cosine")
    np.save(tmp_path / "wide.npy", np.ones((2, 3)))
    assert "2 features" in hfm.refusal(*words[:3], tmp_path / "wide.npy")


def test_parts_are_no_classes(hfm, pictures):
    assert "--against" in hfm.refusal("audit", pictures)


def test_a_stopped_audit_goes_on(hfm, tmp_path):
    clusters(tmp_path, 4000)
    words = ["audit", tmp_path / "points.npy", "--labels", tmp_path / "labels.npy", "--threads=1", "-o"]
    with subprocess.Popen(hfm.command(*words, tmp_path / "stopped")) as job:
        while job.poll() is None and not any(tmp_path.glob("stopped/*pieces/piece-*")):
            time.sleep(0.002)
        job.send_signal(signal.SIGTERM)
    assert job.returncode == 75
    assert "resuming" in hfm.run(*words, tmp_path / "stopped").stderr
    hfm(*words, tmp_path / "whole")
    assert findings_in(tmp_path / "stopped") == findings_in(tmp_path / "whole")


def test_copies_are_told_from_look_alikes_in_real_data(hfm, data, tmp_path):
    with tarfile.open(data / "field/solar/train.tar") as archive:
        cells = [archive.extractfile(member).read() for member in archive if member.isfile()]
    files = {f"{n}.jpg": cell for n, cell in enumerate(cells)}
    for n, change in enumerate(list(CHANGES.values()) * 15):
        files[f"{n}-copy.jpg"] = saved(change(Image.open(io.BytesIO(cells[n]))), quality=75)
    write_folder(tmp_path / "cells", files)
    hfm("audit", tmp_path / "cells", "-o", tmp_path / "audit")
    found = pairs_in(tmp_path / "audit/duplicates.csv")
    planted = {frozenset((f"{n}.jpg", f"{n}-copy.jpg")) for n in range(60)}
    assert len(found & planted) >= 0.95 * max(len(found), len(planted))
    assert hfm("audit", data / "field/steel/train.tar")["flagged_labels"] <= 1
