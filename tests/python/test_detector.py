"""The detector, with targets as torchvision has them."""

import pickle

import numpy as np
import pandas as pd
import pytest

import hfm


def scenes(count, seed):
    """A ring, labelled 7, and a cross, labelled 3, in each."""
    random = np.random.default_rng(seed)
    y, x = np.abs(np.mgrid[-11.5:12, -11.5:12])
    shapes = {7: abs(np.hypot(x, y) - 9) < 3, 3: np.minimum(x, y) < 3}
    images, targets = random.integers(0, 60, (count, 72, 96), dtype=np.uint8), []
    for image in images:
        corners = random.integers(2, (22, 46), (2, 2)) + random.permutation([[0, 0], [48, 0]])
        for (left, top), shape in zip(corners, shapes.values(), strict=True):
            image[top : top + 24, left : left + 24][shape] = 220
        targets.append({"boxes": np.hstack([corners, corners + 24]), "labels": list(shapes)})
    return images, targets


@pytest.fixture(scope="module")
def detector():
    return hfm.Detector().fit(*scenes(10, 1))


def test_it_finds_and_names_the_objects(detector):
    images, targets = scenes(6, 2)
    for found, target in zip(pickle.loads(pickle.dumps(detector)).predict(images), targets, strict=True):
        order = np.argsort(-found["labels"])
        assert found["labels"][order].tolist() == target["labels"]
        np.testing.assert_allclose(found["boxes"][order], target["boxes"], atol=5)
    assert detector.score(images, targets) > 0.95
    assert detector.draw(images[0]).png.startswith(b"\x89PNG")
    assert detector.predict(images[:1] * 0)[0]["boxes"].shape == (0, 4)


def test_the_command_gives_the_same_file_and_boxes(command, detector, tmp_path):
    images, targets = scenes(10, 1)
    np.save(tmp_path / "x.npy", images)
    rows = [
        (image, label, *box[:2], 24, 24)
        for image, target in enumerate(targets)
        for box, label in zip(target["boxes"], target["labels"], strict=True)
    ]
    pd.DataFrame(rows, columns=["image", "label", "x", "y", "width", "height"]).to_csv(tmp_path / "b.csv", index=False)
    command("train", tmp_path / "x.npy", "--detector", "--boxes", tmp_path / "b.csv", "-o", tmp_path / "d.hfm")
    detector.save(tmp_path / "saved.hfm")
    assert (tmp_path / "saved.hfm").read_bytes() == (tmp_path / "d.hfm").read_bytes()
    command("detect", tmp_path / "x.npy", "--model", tmp_path / "saved.hfm", "-o", tmp_path / "found.csv")
    loaded = hfm.load(tmp_path / "d.hfm")
    corners = np.vstack([found["boxes"][:, :2] for found in loaded.predict(images)])
    np.testing.assert_allclose(corners, pd.read_csv(tmp_path / "found.csv")[["x", "y"]], atol=0.06)
    assert loaded.score(images, tmp_path / "b.csv") == detector.score(images, targets)


def test_faulty_targets_are_named():
    images, targets = scenes(5, 3)
    with pytest.raises(ValueError, match="5 images, but 4 targets"):
        hfm.Detector().fit(images, targets[1:])
    with pytest.raises(ValueError, match=r"targets\[4\]"):
        hfm.Detector().fit(images, [*targets[1:], {"boxes": [[1, 2, 30, 40]], "labels": [1, 2]}])
