"""hfm synth views, synth scenes, train --detector and detect."""

import csv
import io
import json
import signal
import subprocess
import tarfile
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw

SMALL = [
    f"--set={setting}" for setting in ("views.count=1200", "detector.units=300", "layer2.planes=24", "learn.rounds=30")
]
LABELS = ["cross", "ring", "wedge"]


def shape(label, rng):
    picture = Image.new("LA", (64, 64))
    pen = ImageDraw.Draw(picture)
    a, b, c, d = (int(n) for n in rng.integers(3, 8, 4))
    for width, shade in (13, 20), (6, int(rng.integers(200, 256))):
        inset = (13 - width) // 2
        if label == "ring":
            pen.ellipse([a + inset, b + inset, 63 - c - inset, 63 - d - inset], outline=(shade, 255), width=width)
        elif label == "cross":
            pen.line([a, b, 63 - c, 63 - d], (shade, 255), width)
            pen.line([63 - a, b, c, 63 - d], (shade, 255), width)
        else:
            pen.line([a, 60 - b, 32, c, 63 - d, 60 - b, a, 60 - b], (shade, 255), width)
    return picture


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: np.array(Image.open(tar.extractfile(member))) for member in tar}


def box(row):
    return [float(row[key]) for key in ("x", "y", "width", "height")]


@pytest.fixture(scope="module")
def work(hfm, tmp_path_factory):
    """A model, and scenes of other drawings of its shapes."""
    folder, rng = tmp_path_factory.mktemp("detect"), np.random.default_rng(1)
    for part in "train", "test":
        for label in LABELS:
            (folder / part / label).mkdir(parents=True)
            for number in range(8):
                shape(label, rng).save(folder / part / label / f"{number}.png")
    trained = hfm("train", folder / "train", "--detector", *SMALL, "-o", folder / "model.hfm")
    assert trained["estimated_average_precision"] > 0.9
    hfm("synth", "scenes", folder / "test", "--count", 40, "--seed", 2, "-o", folder / "scenes.tar")
    return folder


def detect(hfm, work, *words, source=None, model=None, **options):
    return hfm("detect", source or work / "scenes.tar", "--model", model or work / "model.hfm", *words, **options)


def test_views_are_balanced_and_the_same_for_any_ranks(hfm, work, tmp_path):
    command = ["synth", "views", work / "train", "--count", 30, "--clutter", "synthetic"]
    assert hfm(*command, "-o", tmp_path / "one.tar")["views"] == 30
    hfm(*command, "-o", tmp_path / "three.tar", ranks=3)
    assert (tmp_path / "one.tar").read_bytes() == (tmp_path / "three.tar").read_bytes()
    assert sorted(name.split("/")[0] for name in members(tmp_path / "one.tar")) == sorted(LABELS * 10)


def test_views_keep_labels_that_cannot_name_a_folder(hfm, work, tmp_path):
    labels = ["../up", "50%", "plain"]
    listed = "".join(f"{work}/train/{folder}/0.png,{label}\n" for folder, label in zip(LABELS, labels, strict=True))
    (tmp_path / "list.csv").write_text("path,label\n" + listed)
    hfm("synth", "views", tmp_path / "list.csv", "--count", 3, "-o", tmp_path / "views.tar")
    hfm("synth", "scenes", tmp_path / "views.tar", "--count", 1, "-o", tmp_path / "scene.tar")
    assert sorted({row["label"] for row in rows(tmp_path / "scene.csv")}) == labels


def test_forced_drawings_spare_the_users_files(hfm, work, tmp_path):
    photograph = tmp_path / "20240101-120000.png"
    photograph.write_bytes(b"mine")
    for threshold in 0.5, 0.6:
        detect(hfm, work, "--draw", tmp_path, "--threshold", threshold, "--force", source=work / "test/ring/0.png")
    assert photograph.read_bytes() == b"mine"
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_scenes_hold_the_objects_where_their_boxes_say(work):
    scenes, boxes = members(work / "scenes.tar"), rows(work / "scenes.csv")
    assert len(boxes) == 200
    for row in boxes[:20]:
        x, y, width, height = map(int, box(row))
        patch = scenes[row["image"]][y : y + height, x : x + width]
        originals = [np.array(Image.open(path)) for path in (work / "test" / row["label"]).iterdir()]
        assert any((patch == image[..., 0])[image[..., 1] > 0].all() for image in originals)


def test_finds_objects_alike_for_any_ranks_and_threads(hfm, work, tmp_path):
    scored = ["--truth", work / "scenes.csv", "--match", "center:4"]
    result = detect(hfm, work, *scored, "-o", tmp_path / "1.csv", "--threads", 1)
    assert min(result["average_precision"], result["precision"], result["recall"]) > 0.9
    assert sorted(result["class_average_precision"]) == LABELS
    assert result["detections"] == len(rows(tmp_path / "1.csv"))
    for name, words, ranks in ("2.csv", ["--threads", 2], None), ("3.csv", scored, 3):
        detect(hfm, work, *words, "-o", tmp_path / name, ranks=ranks)
        assert (tmp_path / name).read_bytes() == (tmp_path / "1.csv").read_bytes()
    strict = detect(hfm, work, *scored, "--threshold", 5)
    assert (strict["detections"], strict["average_precision"]) == (0, result["average_precision"])


def test_average_precision_agrees_with_a_plain_count(hfm, work, tmp_path):
    words = [
        "--truth",
        work / "scenes.csv",
        "--match",
        "center:0.7",
        "--threshold",
        -9,
        "--curve",
        tmp_path / "curve.csv",
    ]
    result = detect(hfm, work, *words, "-o", tmp_path / "all.csv")
    free, hits = rows(work / "scenes.csv"), []
    for row in sorted(rows(tmp_path / "all.csv"), key=lambda row: -float(row["score"])):
        alike = [true for true in free if (true["image"], true["label"]) == (row["image"], row["label"])]
        near = [true for true in alike if np.abs(np.subtract(box(true), box(row))).max() <= 0.7 + 1e-9]
        hits.append(bool(near))
        if near:
            free.remove(near[0])
    expected = (np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].sum() / 200
    assert 0.02 < expected < 0.98
    assert result["average_precision"] == pytest.approx(expected, abs=1e-4)
    assert float(rows(tmp_path / "curve.csv")[-1]["recall"]) == pytest.approx(sum(hits) / 200)


def test_learns_from_boxes_of_many_sizes_across_ranks(hfm, work, tmp_path):
    for part in "train", "test":
        words = ["--count", 12, "--scales", "0.7:2", "--boxes", tmp_path / f"{part}.json", "--seed", len(part)]
        hfm("synth", "scenes", work / part, *words, "-o", tmp_path / f"{part}.tar")
    words = ["--detector", "--boxes", tmp_path / "train.json", *SMALL, "-o", tmp_path / "boxes.hfm"]
    least, most = map(float, hfm("train", tmp_path / "train.tar", *words, ranks=2)["scales"].split(":"))
    assert most / least > 2
    scenes, truth = tmp_path / "test.tar", ["--truth", tmp_path / "test.json"]
    found = detect(hfm, work, *truth, "-o", tmp_path / "found.json", source=scenes, model=tmp_path / "boxes.hfm")
    assert found["average_precision"] > 0.85
    written, given = (json.loads((tmp_path / name).read_text()) for name in ("found.json", "test.json"))
    assert (written["images"], written["categories"]) == (given["images"], given["categories"])
    assert len(written["annotations"]) == found["detections"]
    assert detect(hfm, work, *truth, "--scales", "0.7:2", source=scenes)["average_precision"] > 0.85


def test_one_oblong_unlabelled_image_without_a_mask_is_enough(hfm, work, tmp_path):
    picture = Image.new("L", (96, 44), 128)
    ring = shape("ring", np.random.default_rng(2)).resize(picture.size)
    picture.paste(ring.convert("L"), mask=ring.getchannel("A"))
    picture.save(tmp_path / "ring.png")
    hfm("train", tmp_path / "ring.png", "--detector", *SMALL, "--set=input.color=rgb", "-o", tmp_path / "ring.hfm")
    scene = Image.fromarray(members(work / "scenes.tar")["0000.png"] // 4 + 96)
    scene.paste(picture, (101, 57))
    scene.save(tmp_path / "scene.png")
    detect(hfm, work, "-o", tmp_path / "found.csv", source=tmp_path / "scene.png", model=tmp_path / "ring.hfm")
    assert box(rows(tmp_path / "found.csv")[0]) == pytest.approx([101, 57, 96, 44], abs=3)


def test_the_thesis_detector_has_the_printed_network(hfm, work, tmp_path):
    words = ["--preset", "bax2007", "--detector", "--set=views.count=300", "--set=learn.rounds=30"]
    hfm("train", work / "train", *words, "-o", tmp_path / "bax.hfm")
    assert np.load(tmp_path / "bax.hfm")["detector/weights"].shape == (3, 64, 15, 15)
    hfm("synth", "scenes", work / "test", "--count", 8, "--clutter", "none", "-o", tmp_path / "black.tar")
    words = ["--truth", tmp_path / "black.csv", "--match", "center:8"]
    assert (
        detect(hfm, work, *words, source=tmp_path / "black.tar", model=tmp_path / "bax.hfm")["average_precision"] > 0.6
    )


def test_small_and_empty_images_give_nothing(hfm, work, tmp_path):
    (tmp_path / "images").mkdir()
    shape("ring", np.random.default_rng(3)).resize((63, 63)).save(tmp_path / "images/small.png")
    Image.new("L", (1, 1)).save(tmp_path / "images/dot.png")
    Image.new("RGB", (300, 200), "white").save(tmp_path / "images/white.png")
    Image.fromarray(np.random.default_rng(3).integers(0, 256, (200, 200), np.uint8)).save(tmp_path / "images/noise.png")
    assert detect(hfm, work, "-o", tmp_path / "none.csv", source=tmp_path / "images")["detections"] == 0
    assert (tmp_path / "none.csv").read_text().splitlines() == ["image,label,x,y,width,height,score"]


def test_attention_hides_what_it_blacks_out(hfm, work, tmp_path):
    Image.fromarray(np.array([[0, 255]], np.uint8)).save(tmp_path / "right.png")
    detect(hfm, work, "-o", tmp_path / "all.csv")
    detect(hfm, work, "--attention", tmp_path / "right.png", "-o", tmp_path / "right.csv")
    right = rows(tmp_path / "right.csv")
    assert min(float(row["x"]) + 32 for row in right) >= 128
    assert all(row in right for row in rows(tmp_path / "all.csv") if float(row["x"]) + 32 > 144)


def test_drawings_stay_in_their_folder(hfm, work, tmp_path):
    png = io.BytesIO()
    Image.fromarray(members(work / "scenes.tar")["0000.png"]).save(png, "PNG")
    with tarfile.open(tmp_path / "odd.tar", "w") as tar:
        for name in "a/../../up.png", "a/b.png", "a_b.png", "é" * 200 + ".png":
            member = tarfile.TarInfo(name)
            member.size = png.tell()
            tar.addfile(member, io.BytesIO(png.getvalue()))
    result = detect(hfm, work, "--draw", tmp_path / "deep/drawn", source=tmp_path / "odd.tar")
    drawn = list(tmp_path.rglob("*.png"))
    assert len(drawn) == result["images"] >= 3
    assert {path.parent for path in drawn} == {tmp_path / "deep/drawn"}
    pixels = np.array(Image.open(drawn[0]))
    assert pixels.shape == (256, 256, 3) and (pixels[..., 0] != pixels[..., 2]).any()


def test_stops_and_resumes_to_the_same_bytes(hfm, work, tmp_path):
    np.save(tmp_path / "many.npy", np.array(list(members(work / "scenes.tar").values()) * 15))
    command = ["detect", tmp_path / "many.npy", "--model", work / "model.hfm", "-o"]
    with subprocess.Popen(hfm.command(*command, tmp_path / "cut.csv", "--threads", 1)) as process:
        while not list(tmp_path.glob("cut.csv.pieces/*")) and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 75
    assert not (tmp_path / "cut.csv").exists()
    hfm(*command, tmp_path / "cut.csv", ranks=2)
    hfm(*command, tmp_path / "whole.csv")
    assert (tmp_path / "cut.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_unreadable_images_are_judged_against_those_that_were_tried(hfm, work, tmp_path):
    (tmp_path / "images").mkdir()
    png = (work / "train/ring/0.png").read_bytes()
    for number in range(1000):
        (tmp_path / f"images/{number}.png").write_bytes(png[:60] if number % 2 else png)
    for command in ["train", "--detector"], ["synth", "views"]:
        words = [tmp_path / "images", "--set=views.count=10", "-o", tmp_path / "out.tar"]
        assert "could not be read" in hfm.refusal(*command, *words)


def test_refusals(hfm, work, tmp_path):
    command = ["detect", work / "scenes.tar", "--model", work / "model.hfm", "-o", tmp_path / "out.csv"]
    for row, cause in (
        ("other.png,ring,1,1,64,64", "names no image"),
        ("0000.png,cow,1,1,64,64", "no label of the model"),
    ):
        (tmp_path / "truth.csv").write_text(f"image,label,x,y,width,height\n{row}\n")
        assert cause in hfm.refusal(*command, "--truth", tmp_path / "truth.csv")
    assert "MIN:MAX" in hfm.refusal(*command, "--scales", "2:1")
    assert "attention map" in hfm.refusal(*command, "--attention", work / "train")
    assert "no room" in hfm.refusal("synth", "scenes", work / "train", "--width", 70, "-o", tmp_path / "tight.tar")
    assert [path.name for path in tmp_path.iterdir()] == ["truth.csv"]
