"""hfm train and hfm classify."""

import csv
import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw

SHAPES = ["cross", "disc", "square"]


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


SMALL = settings("views.count=450", "layer2.planes=16", "learn.patches=500", "learn.rounds=15", "learn.images=30")


def picture(shape, rng):
    """A shape on a noisy ground, with no mask and a size of its own."""
    width, height = rng.integers(70, 110, 2)
    image = Image.fromarray(rng.integers(20, 60, (height, width, 3), dtype=np.uint8))
    x, y, radius = width / 2 + rng.uniform(-4, 4), height / 2 + rng.uniform(-4, 4), rng.uniform(22, 28)
    box, color = [x - radius, y - radius, x + radius, y + radius], tuple(rng.integers(150, 255, 3).tolist())
    draw = ImageDraw.Draw(image)
    if shape == "cross":
        draw.line(box, color, 9)
        draw.line([box[0], box[3], box[2], box[1]], color, 9)
    else:
        (draw.ellipse if shape == "disc" else draw.rectangle)(box, color)
    return image


def write_classes(folder, count, seed, names=SHAPES):
    rng = np.random.default_rng(seed)
    for name, shape in zip(names, SHAPES, strict=True):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            picture(shape, rng).save(folder / name / f"{number}.jpg")
    return folder


def rows_of(path):
    with open(path, newline="", encoding="utf-8", errors="surrogateescape") as table:
        return list(csv.DictReader(table))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    write_classes(folder / "train", 5, 1)
    write_classes(folder / "test", 50, 2)
    coarse = np.random.default_rng(3).integers(0, 255, (40, 9, 9), dtype=np.uint8)
    np.save(folder / "unknown.npy", [np.array(Image.fromarray(each).resize((64, 64))) for each in coarse])
    return folder


@pytest.fixture(scope="module")
def model(hfm, work):
    """Five photographs of each class, and no options."""
    trained = hfm("train", work / "train", "-o", work / "model.hfm")
    assert (trained["images"], trained["held_out"], trained["estimated_accuracy"]) == (15, 15, 1)
    assert 0.7 < trained["estimate_low"] < trained["estimate_high"] == trained["estimated_balanced_accuracy"] == 1
    return work / "model.hfm"


def test_outputs_agree_with_the_measures(hfm, work, model, tmp_path):
    outputs = ["-o", tmp_path / "p.csv", "--confusion", tmp_path / "c.csv", "--curve", tmp_path / "r.csv"]
    result = hfm("classify", work / "test", "--model", model, "--reject", "--unknown", work / "unknown.npy", *outputs)
    assert result["accuracy"] >= 0.98 and result["rejection_ap"] >= 0.97
    assert result["rejected"] <= 15 and result["unknown_rejected"] >= 36
    rows = rows_of(tmp_path / "p.csv")
    assert list(rows[0]) == ["id", "label", "score", "rejected", "truth", "probability", "novelty"]
    assert [row["id"] for row in rows[:3]] == ["cross/0.jpg", "cross/1.jpg", "cross/2.jpg"]
    assert np.mean([row["label"] == row["truth"] for row in rows]) == result["accuracy"]
    assert all((np.float32(row["novelty"]) > result["novelty_limit"]) == (row["rejected"] == "1") for row in rows)
    for row in rows_of(tmp_path / "c.csv"):
        assert int(row[row["truth"]]) / 50 == result["class_accuracy"][row["truth"]]
    curve = np.array([[float(row["precision"]), float(row["recall"])] for row in rows_of(tmp_path / "r.csv")])
    assert curve[:, 0] @ np.diff(curve[:, 1], prepend=0) == pytest.approx(result["rejection_ap"], abs=1e-4)


def test_a_threshold_rejects_only_lower_scores(hfm, work, model, tmp_path):
    hfm("classify", work / "test", "--model", model, "-o", tmp_path / "p.csv")
    scores = sorted((row["score"] for row in rows_of(tmp_path / "p.csv")), key=float)
    assert hfm("classify", work / "test", "--model", model, "--threshold", scores[40])["rejected"] == 40


def test_predictions_are_the_same_bytes_however_the_work_is_divided(hfm, work, model, tmp_path):
    ways = [(None, 1, "images"), (None, 2, "planes"), (2, 2, "images"), (3, 1, "auto")]
    for number, (ranks, threads, division) in enumerate(ways):
        options = ["-o", tmp_path / f"{number}.csv", "--threads", threads, "--parallel", division]
        hfm("classify", work / "test", "--model", model, *options, ranks=ranks)
        assert (tmp_path / f"{number}.csv").read_bytes() == (tmp_path / "0.csv").read_bytes()


@pytest.mark.parametrize("kind", ["tvtu", "cvtu"])
def test_unit_models_are_the_same_bytes_on_any_ranks(hfm, work, tmp_path, kind):
    for ranks, threads in [(1, 2), (3, 1)]:
        options = [*SMALL, *settings(f"head.kind={kind}", "head.units=40"), "--threads", threads]
        hfm("train", work / "train", "-o", tmp_path / f"{ranks}.hfm", *options, ranks=ranks if ranks > 1 else None)
    assert (tmp_path / "1.hfm").read_bytes() == (tmp_path / "3.hfm").read_bytes()


@pytest.mark.parametrize("kind", ["tvtu", "cvtu", "rbf", "ldf", "kernel", "vpl", "correlation"])
def test_every_head_survives_its_file(hfm, work, tmp_path, kind):
    hfm("train", work / "train", "-o", tmp_path / "m.hfm", *SMALL, "--set", f"head.kind={kind}")
    assert hfm("classify", work / "test", "--model", tmp_path / "m.hfm")["accuracy"] > (0.6 if kind == "vpl" else 0.9)


def test_numpy_reproduces_the_scores_from_the_model_file(hfm, work, model, tmp_path):
    hfm("extract", work / "test", "--model", model, "-o", tmp_path / "features")
    hfm("classify", work / "test", "--model", model, "-o", tmp_path / "p.csv")
    arrays = np.load(model)
    x = np.load(tmp_path / "features/features-00000.npy")[0].ravel() / 127
    blocks = np.split(
        (x - arrays["head/feature_means"]) * arrays["head/feature_gains"], np.cumsum(arrays["head/blocks"])[:-1]
    )
    x = np.concatenate(
        [
            block * length / np.linalg.norm(block)
            for block, length in zip(blocks, arrays["head/block_lengths"], strict=True)
        ]
    )
    squared = (((arrays["head/centres"].reshape(-1, len(x)) - np.clip(np.round(x + 44), 0, 127)) / 127) ** 2).sum(1)
    scores = arrays["head/weights"] @ np.exp(-squared / arrays["head/width"]) + arrays["head/bias"]
    first = rows_of(tmp_path / "p.csv")[0]
    assert json.loads(arrays["model.json"])["labels"][scores.argmax()] == first["label"]
    assert scores.max() == pytest.approx(float(first["score"]), abs=1e-3)


def test_inspect_gives_settings_that_train_the_same_model(hfm, work, model, tmp_path):
    hfm("inspect", model, "-o", tmp_path / "seen")
    assert hfm.run("inspect", model, "--toml").stdout == (tmp_path / "seen/hfm-settings.toml").read_text()
    again = hfm("train", work / "train", "--config", tmp_path / "seen/hfm-settings.toml", "-o", tmp_path / "again.hfm")
    assert "choice" not in again["input"]
    assert (tmp_path / "again.hfm").read_bytes() == model.read_bytes()


def test_the_estimate_is_not_fooled_by_copies_or_groups(hfm, tmp_path):
    """The labels are random, and each picture is there four times, so a leak would score 100%."""
    rng = np.random.default_rng(4)
    for number in range(120):
        pixels = np.array(Image.fromarray(rng.integers(0, 250, (6, 6), dtype=np.uint8)).resize((64, 64), Image.NEAREST))
        for copy in range(4):
            for name, shift in [("copies", 0), ("bursts", copy)]:
                (tmp_path / name / str(number % 4)).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels + np.uint8(shift)).save(tmp_path / name / f"{number % 4}/b{number}_{copy}.png")

    def estimate(name, *options):
        options += ("-o", tmp_path / "m.hfm", "--force", *SMALL, *settings("views.count=1500", "views.shift=1"))
        return hfm("train", tmp_path / name, *options)["estimated_accuracy"]

    assert estimate("bursts") < 0.6
    assert estimate("bursts", "--group-pattern", r"b(\d+)_") < 0.6
    assert estimate("copies") < 0.6


def test_colour_is_used_where_there_is_some(hfm, work, tmp_path):
    rng = np.random.default_rng(8)
    for name, color in {
        "red": (230, 60, 60),
        "green": (40, 160, 40),
        "blue": (80, 100, 250),
    }.items():  # Equally bright.
        (tmp_path / "discs" / name).mkdir(parents=True)
        for number in range(20):
            inside = np.array(picture("disc", rng).convert("L"))[..., None] > 100
            Image.fromarray(np.uint8(np.where(inside, color, 40))).save(tmp_path / f"discs/{name}/{number}.png")
    assert hfm("train", tmp_path / "discs", "-o", tmp_path / "rgb.hfm", *SMALL)["estimated_accuracy"] == 1
    hfm("train", work / "unknown.npy", "-o", tmp_path / "gray.hfm", *SMALL, "--set", "head.kind=none")
    assert np.load(tmp_path / "gray.hfm")["layer1/profiles"].shape[1] == 1


def test_black_cut_outs_are_learned(hfm, tmp_path):
    for path in write_classes(tmp_path / "icons", 5, 9).glob("*/*.jpg"):
        alpha = Image.open(path).convert("L").point(lambda value: 255 * (value > 100))
        Image.merge("LA", [Image.new("L", alpha.size), alpha]).save(path.with_suffix(".png"))
        path.unlink()
    assert hfm("train", tmp_path / "icons", "-o", tmp_path / "m.hfm", *SMALL)["estimated_accuracy"] > 0.8


def test_one_image_of_each_class_gives_a_novelty_and_no_estimate(hfm, tmp_path):
    result = hfm("train", write_classes(tmp_path / "one", 1, 5), "-o", tmp_path / "m.hfm", *SMALL)
    assert "estimated_accuracy" not in result
    assert hfm("classify", tmp_path / "one", "--model", tmp_path / "m.hfm", "--reject")["rejected"] == 0


def test_plain_views_with_none_held_out_give_no_novelty(hfm, work, tmp_path):
    plain = settings(*(f"views.{name}=0" for name in ["rotate", "scale", "shift", "noise"]), "views.clutter=none")
    trained = hfm("train", work / "train", "-o", tmp_path / "m.hfm", *SMALL, *plain, "--set", "head.holdout=0")
    assert trained["views"] == 15
    assert "--threshold" in hfm.refusal("classify", work / "test", "--model", tmp_path / "m.hfm", "--reject")


def test_unreadable_images_count_among_those_that_were_tried(hfm, work, model, tmp_path):
    folder = shutil.copytree(work / "test", tmp_path / "damaged")
    for path in folder.glob("*/*[0-4].jpg"):
        path.write_bytes(path.read_bytes()[:300])
    options = [*SMALL, "--set", "views.count=24", "--max-unreadable", "20%"]
    assert "of 24 images" in hfm.refusal("train", folder, "-o", tmp_path / "m.hfm", *options)
    (tmp_path / "out").mkdir()
    options = ["--unknown", folder, "--max-unreadable", "60%", "-o", tmp_path / "out/p.csv"]
    assert hfm("classify", work / "train", "--model", model, *options)["unknown_unreadable"] == 75
    assert len(rows_of(tmp_path / "out/p.csv.unknown.unreadable.csv")) == 75
    assert not list(tmp_path.glob("out/*pieces"))


def test_folders_that_are_not_labels_are_no_truth(hfm, work, model, tmp_path):
    shutil.copytree(work / "test/disc", tmp_path / "new/monday")
    assert "accuracy" not in hfm("classify", tmp_path / "new", "--model", model, "-o", tmp_path / "p.csv")
    assert list(rows_of(tmp_path / "p.csv")[0]) == ["id", "label", "score", "probability", "novelty"]
    assert "disc" in hfm.run("classify", tmp_path / "new/monday/0.jpg", "--model", model).stdout.split()
    assert "true classes" in hfm.refusal("classify", tmp_path / "new", "--model", model, "--unknown", work / "train")


def test_odd_labels_stay_text(hfm, tmp_path):
    names = ['=1+1,"a"', "<b>\nx", os.fsdecode(b"caf\xe9")]
    folder = write_classes(tmp_path / "odd", 3, 6, names)
    hfm("train", folder, "-o", tmp_path / "m.hfm", *SMALL)
    assert hfm("classify", folder, "--model", tmp_path / "m.hfm", "-o", tmp_path / "p.csv")["accuracy"] == 1
    labels = {row["label"] for row in rows_of(tmp_path / "p.csv")}
    assert len(labels) == 3 and {"'" + names[0], names[1]} < labels


def test_unreadable_images_are_listed_or_refused(hfm, tmp_path):
    folder = write_classes(tmp_path / "some", 3, 7)
    (folder / "disc/9.jpg").write_bytes((folder / "disc/0.jpg").read_bytes()[:300])
    words = ["train", folder, "-o", tmp_path / "m.hfm", *SMALL]
    assert "disc/9.jpg" in hfm.refusal(*words)
    assert [path.name for path in tmp_path.iterdir()] == ["some"]
    assert hfm(*words, "--max-unreadable", "50%")["unreadable"] == 1
    assert rows_of(tmp_path / "m.hfm.unreadable.csv")[0]["id"] == "disc/9.jpg"
    (folder / "ring").mkdir()
    (folder / "disc/9.jpg").rename(folder / "ring/9.jpg")
    assert "class 'ring'" in hfm.refusal(*words, "--max-unreadable", "50%", "--force")


def test_train_refuses_bad_requests_and_leaves_nothing(hfm, work, tmp_path):
    (tmp_path / "empty").mkdir()
    shutil.copytree(work / "train/disc", tmp_path / "single/disc")
    for words, cause in [
        ([tmp_path / "missing"], "missing"),
        ([tmp_path / "empty"], "empty"),
        ([tmp_path / "single"], "one class"),
        ([work / "unknown.npy"], "no labels"),
        ([work / "train", "--set", "layer1.size=4"], "odd size"),
        ([work / "train", "--set", "head.knid=ldf"], "head.kind"),
        ([work / "train", "--set", "views.count=2"], "needs a view"),
        ([work / "train", *settings("head.kind=cvtu", "head.units=2")], "needs a unit"),
        ([work / "train", "--boxes", "boxes.csv"], "--detector"),
    ]:
        assert cause in hfm.refusal("train", *words, "-o", tmp_path / "out/m.hfm")
        assert not (tmp_path / "out").exists()
    assert "one class" in hfm.refusal("train", tmp_path / "single", "-o", tmp_path / "out/m.hfm", ranks=2)


def test_another_model_is_not_overwritten(hfm, work, model):
    before = model.read_bytes()
    assert "--force" in hfm.refusal("train", work / "train", "-o", model, "--seed", 2)
    assert model.read_bytes() == before


def rewritten(model, change):
    """The model's zip, after `change` has had its members and its description."""
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(members.pop("model.json"))
    change(members, description)
    members.setdefault("model.json", json.dumps(description))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_damaged_models_are_refused(hfm, work, model, tmp_path):
    whole, path = model.read_bytes(), tmp_path / "bad.hfm"
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    changes = [
        lambda members, _: members.pop("head/bias.npy"),
        lambda members, _: members.pop("layer2/profiles.npy"),
        lambda members, _: members.update({"model.json": "{"}),
        lambda members, _: members.update({"model.json": "[" * 200000 + "]" * 200000}),
        lambda _, description: description.update(version=99),
        lambda _, description: description.update(labels=["one"]),
        lambda _, description: description.update(settings=[1]),
        lambda _, description: description.update(threshold="high"),
        lambda _, description: description["settings"]["input"].update(width=4),
        lambda members, _: members.pop("head/feature_means.npy"),
    ]
    for content in [b"", b"text", whole[:-40], bytes(flipped), *(rewritten(model, change) for change in changes)]:
        path.write_bytes(content)
        assert "bad.hfm" in hfm.refusal("classify", work / "train", "--model", path, "-o", tmp_path / "p.csv")
        assert list(tmp_path.iterdir()) == [path]
    path.write_bytes(rewritten(model, lambda *_: None))
    assert hfm("classify", work / "train", "--model", path)["accuracy"] == 1


def test_a_model_without_a_head_needs_no_labels_and_cannot_classify(hfm, work, tmp_path):
    hfm("train", work / "unknown.npy", "-o", tmp_path / "m.hfm", *SMALL, "--set", "head.kind=none")
    assert "no classifier" in hfm.refusal("classify", work / "test", "--model", tmp_path / "m.hfm")


@pytest.mark.parametrize("domain, least", [("objects", 0.93), ("faces", 0.76)])
def test_the_thesis_units_on_the_benchmark(hfm, data, tmp_path, domain, least):
    def accuracy(*pairs):
        options = ["-o", tmp_path / "m.hfm", "--force", "--preset", "bax2007", *settings("head.holdout=0", *pairs)]
        hfm("train", data / "benchmark" / domain / "train.tar", *options)
        return hfm("classify", data / "benchmark" / domain / "test.tar", "--model", tmp_path / "m.hfm")["accuracy"]

    assert accuracy("layer2.sigma=1.2") >= least
    assert accuracy("head.kind=cvtu", "head.units=400") > accuracy("head.units=400")


def test_the_default_on_the_hardest_benchmark(hfm, data, tmp_path):
    digits = data / "benchmark/digits"
    hfm("train", digits / "train.tar", "--clutter", data / "scenes/train", "-o", tmp_path / "m.hfm")
    options = ["--model", tmp_path / "m.hfm", "--unknown", data / "benchmark/unknown.tar"]
    result = hfm("classify", digits / "test.tar", *options)
    assert result["accuracy"] >= 0.93 and result["rejection_ap"] >= 0.90
