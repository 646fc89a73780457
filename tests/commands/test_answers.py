"""Probabilities, novelty, reports and explanations, and the final model of a sweep."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from samples import encoded, noise, rows_of, write_folder

CENTRES = np.random.default_rng(0).normal(scale=0.45, size=(4, 20))


def save_blobs(folder, name, count, seed):
    labels = np.arange(count) % 4
    points = CENTRES[labels] + np.random.default_rng(seed).normal(size=(count, 20))
    np.save(folder / f"{name}.npy", points.astype(np.float32))
    np.save(folder / f"{name}-labels.npy", labels)
    return folder / f"{name}.npy", "--labels", folder / f"{name}-labels.npy"


@pytest.mark.parametrize("head", ["", "ldf", "tvtu", "correlation"])
def test_probabilities_hold_and_rejection_keeps_its_share_for_any_head(hfm, tmp_path, head):
    model = tmp_path / "m.hfm"
    hfm("train", *save_blobs(tmp_path, "train", 2000, 1), "-o", model, *([f"--set=head.kind={head}"] if head else []))
    test = [*save_blobs(tmp_path, "test", 3000, 2), "--model", model]
    result = hfm("classify", *test, "--top", 9, "--reject")
    rows = result["predictions"]
    shares = np.array([[row["probability"], *(row[f"probability_{k}"] for k in (2, 3, 4))] for row in rows])
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (np.diff(shares) <= 1e-6).all() and "label_5" not in rows[0]
    assert all(len({row["label"], row["label_2"], row["label_3"], row["label_4"]}) == 4 for row in rows)
    gaps = (shares[:, 0] - [row["label"] == row["truth"] for row in rows])[np.argsort(shares[:, 0])]
    assert np.abs(gaps.reshape(10, -1).mean(axis=1)).mean() == pytest.approx(result["calibration_error"], abs=1e-3)
    assert result["calibration_error"] < 0.06 and result["accuracy"] < 0.9
    assert 0.02 < result["rejected"] / 3000 < 0.08
    assert 0.14 < hfm("classify", *test, "--keep", 0.8)["rejected"] / 3000 < 0.26

    # Far out in a class's own direction, a linear head is at its surest.
    np.save(tmp_path / "far.npy", (12 * CENTRES).astype(np.float32))
    assert hfm("classify", tmp_path / "far.npy", "--model", model, "--reject")["rejected"] == 4


def marked(seed, ring):
    """Faint noise, with a ring or a cross in the top left quarter."""
    y, x = np.mgrid[:48, :48] - 12 - seed % 3
    mark = (
        abs(np.hypot(x, y) - 7) < 1.5 if ring else (np.minimum(abs(x), abs(y)) < 2) & (np.maximum(abs(x), abs(y)) < 9)
    )
    return encoded((80 + noise(48, 48, seed=seed) // 16 + 120 * mark).astype(np.uint8))


def test_an_answer_is_explained_and_a_mistake_is_shown_beside_training_images(hfm, tmp_path):
    write_folder(tmp_path / "train", {f"{'ring' if n % 2 else 'cross'}/{n}.png": marked(n, n % 2) for n in range(16)})
    test = {"ring/right.png": marked(21, True), "cross/<i>wrong.png": marked(22, True)}
    write_folder(tmp_path / "test", test)
    model = tmp_path / "m.hfm"
    hfm("train", tmp_path / "train", "-o", model)
    answer = hfm("inspect", model, tmp_path / "test/ring/right.png", "-o", tmp_path / "why")["answer"]
    (row,) = hfm("classify", tmp_path / "test/ring/right.png", "--model", model)["predictions"]
    assert answer["label"] == row["label"] == "ring" and answer["nearest"].startswith("ring/")
    assert answer["probability"] == pytest.approx(row["probability"])
    picture = np.asarray(Image.open(tmp_path / "why/evidence.png")).astype(int)
    redness = picture[..., 0] - picture[..., 2]
    assert max(np.unravel_index(redness.argmax(), redness.shape)) < len(picture) / 2

    def page(folder):
        hfm("classify", tmp_path / "test", "--model", model, "--report", tmp_path / folder)
        return (tmp_path / folder / "report.html").read_text()

    shown = page("report")
    assert "cross, taken for ring" in shown and "<i>" not in shown and shown.count("<img") == 3
    hfm("train", tmp_path / "train", "-o", model, "--no-pictures", "--force")
    shown = page("private")
    assert "nearest ring in training" in shown and shown.count("<img") == 1


def test_strangers_are_rejected(hfm, data, tmp_path):
    for person in range(1, 41):
        for view in range(1, 11):
            part = "strangers" if person > 20 else "train" if view <= 5 else "test"
            write_folder(tmp_path / part, {f"s{person}/{view}.pgm": (data / f"orl/s{person}/{view}.pgm").read_bytes()})
    hfm("train", tmp_path / "train", "-o", tmp_path / "m.hfm")
    result = hfm(
        "classify", tmp_path / "test", "--model", tmp_path / "m.hfm", "--reject", "--unknown", tmp_path / "strangers"
    )
    assert result["rejected"] <= 10 and result["unknown_rejected"] >= 180


def test_cross_validation_keeps_its_answers_and_gives_the_final_model(hfm, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    save_blobs(project, "all", 200, 1)
    data = 'task = "classify"\n[data]\nsource = "all.npy"\nlabels = "all-labels.npy"\n'
    swept = '[sweep]\n"head.kind" = ["tvtu", "ldf"]\n'
    (project / "folds.toml").write_text(data + '[split]\nkind = "folds"\nfolds = 4\n' + swept)
    hfm("run", "folds.toml", "-o", "sweep", cwd=project)
    predictions, counts = rows_of(project / "sweep/predictions.csv"), rows_of(project / "sweep/confusion.csv")
    for summary in rows_of(project / "sweep/summary.csv"):
        own = [row for row in predictions if row["head.kind"] == summary["head.kind"]]
        assert sorted(int(row["id"]) for row in own) == list(range(200))
        right = sum(row["truth"] == row["label"] for row in own)
        diagonal = [row for row in counts if row["head.kind"] == summary["head.kind"] and row["truth"] == row["label"]]
        assert right == sum(int(row["count"]) for row in diagonal)
        assert right / 200 == pytest.approx(float(summary["accuracy_mean"]), abs=0.01)
    assert "head.kind=ldf is the best" in (project / "sweep/report.html").read_text()

    moved = shutil.move(project, tmp_path / "moved")
    assert hfm("train", "--from", moved / "sweep", "-o", tmp_path / "best.hfm")["images"] == 200
    hfm(
        "train",
        moved / "all.npy",
        "--labels",
        moved / "all-labels.npy",
        "--set=head.kind=ldf",
        "-o",
        tmp_path / "m.hfm",
    )
    assert (tmp_path / "best.hfm").read_bytes() == (tmp_path / "m.hfm").read_bytes()

    (moved / "sweep/best.json").write_text(json.dumps({"format": 1}))
    assert "damaged" in hfm.refusal("train", "--from", moved / "sweep", "-o", tmp_path / "n.hfm")
    (moved / "tested.toml").write_text(data + swept)
    hfm("run", "tested.toml", "-o", "tested", cwd=moved)
    assert "never chooses" in hfm.refusal("train", "--from", moved / "tested", "-o", tmp_path / "n.hfm")
