"""Detectors that learn from boxes in scenes, and what hfm detect reports of them."""

import csv
import ctypes.util
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import rows_of

SMALL = [f"--set={setting}" for setting in ("views.count=1500", "detector.units=300", "layer2.planes=24")]
# The two discs are equally bright, and the labels need several scripts.
COLOURS = {"красный": (255, 0, 0), "<b>πράσινο</b>": (0, 130, 0)}


def draw_disc(pen, label, x, y, side):
    pen.ellipse([x, y, x + side - 1, y + side - 1], COLOURS[label])


def draw_arrow(pen, label, x, y, side):
    tail, tip = (x, x + side) if label == "right" else (x + side, x)
    pen.polygon([(tail, y), (tip, y + side / 2), (tail, y + side)], "white")


def write_scenes(folder, count, seed, labels=tuple(COLOURS), draw=draw_disc):
    """Each scene has three objects in a row, of which the first two touch. It returns the file of their boxes."""
    folder.mkdir()
    rng, boxes = np.random.default_rng(seed), []
    for number in range(count):
        scene = Image.fromarray(rng.integers(20, 50, (110, 190, 3), np.uint8))
        x, y = (int(n) for n in rng.integers(2, 25, 2))
        for gap in 0, 20, 0:
            label, side = str(rng.choice(labels)), int(rng.integers(34, 46))
            draw(ImageDraw.Draw(scene), label, x, y, side)
            boxes.append([f"{number}.png", label, x, y, side, side])
            x, y = x + side + gap, y + gap
        scene.save(folder / f"{number}.png")
    with open(folder.with_suffix(".csv"), "w", newline="") as file:
        csv.writer(file).writerows([["image", "label", "x", "y", "width", "height"], *boxes])
    return folder.with_suffix(".csv")


def train(hfm, scenes, boxes, model, *words):
    return hfm("train", scenes, "--detector", "--boxes", boxes, "-o", model, *SMALL, *words)


@pytest.fixture(scope="module")
def work(hfm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    trained = train(hfm, folder / "train", write_scenes(folder / "train", 12, 1), folder / "model.hfm")
    (folder / "trained.json").write_text(json.dumps(trained))
    write_scenes(folder / "test", 20, 2)
    return folder


def detect(hfm, work, *words, **options):
    return hfm("detect", work / "test", "--model", work / "model.hfm", *words, **options)


def test_colour_tells_touching_objects_apart_and_the_estimate_holds(hfm, work):
    trained, found = json.loads((work / "trained.json").read_text()), detect(hfm, work, "--truth", work / "test.csv")
    assert min(found["mean_average_precision"], found["f1"]) > 0.95
    assert trained["estimated_mean_average_precision"] == pytest.approx(found["mean_average_precision"], abs=0.05)
    assert (trained["held_out"], trained["class_thresholds"]) == (12, found["class_thresholds"])
    assert sorted(found["class_coco_ap"]) == sorted(COLOURS)
    assert "left to right" in trained["flips"] or "every way" in trained["flips"]


def test_the_estimate_is_not_flattered_by_labels_that_mean_nothing(hfm, tmp_path):
    boxes = write_scenes(tmp_path / "s", 12, 1, draw=lambda pen, _, *place: draw_disc(pen, "красный", *place))
    assert train(hfm, tmp_path / "s", boxes, tmp_path / "m.hfm")["estimated_mean_average_precision"] < 0.8


def test_classes_that_are_mirror_images_are_not_mirrored(hfm, tmp_path):
    boxes = write_scenes(tmp_path / "s", 8, 1, ("left", "right"), draw_arrow)
    trained = train(hfm, tmp_path / "s", boxes, tmp_path / "m.hfm")
    assert trained["flips"] == "top to bottom"
    assert trained["estimated_mean_average_precision"] > 0.9


def test_cut_outs_keep_their_colour(hfm, tmp_path):
    for number, colour in enumerate(COLOURS.values()):
        (tmp_path / f"discs/{number}").mkdir(parents=True)
        for margin in range(4):
            disc = Image.new("RGBA", (64, 64))
            ImageDraw.Draw(disc).ellipse([margin * 3, 0, 63 - margin * 3, 63], colour)
            disc.save(tmp_path / f"discs/{number}/{margin}.png")
    trained = hfm("train", tmp_path / "discs", "--detector", *SMALL, "-o", tmp_path / "m.hfm")
    assert trained["estimated_mean_average_precision"] > 0.9


def test_stray_boxes_do_not_set_the_scales(hfm, work, tmp_path):
    strays = "0.png,красный,170,5,2,2\n0.png,красный,180,5,2,2\n"
    (tmp_path / "stray.csv").write_text((work / "train.csv").read_text() + strays)
    trained = train(hfm, work / "train", tmp_path / "stray.csv", tmp_path / "m.hfm")
    assert trained["scales"] == json.loads((work / "trained.json").read_text())["scales"]


def test_one_scene_trains_without_an_estimate(hfm, tmp_path):
    trained = train(hfm, tmp_path / "s", write_scenes(tmp_path / "s", 1, 1), tmp_path / "m.hfm")
    assert "estimated_mean_average_precision" not in trained
    assert hfm("detect", tmp_path / "s", "--model", tmp_path / "m.hfm")["detections"] == 3


def test_counts_and_json_agree_with_the_saved_boxes(hfm, work, tmp_path):
    detect(hfm, work, "-o", tmp_path / "found.csv", "--counts", tmp_path / "counts.csv", ranks=2)
    found, counts = rows_of(tmp_path / "found.csv"), rows_of(tmp_path / "counts.csv")
    assert len(counts) == 20 and len(found) > 50
    for row in counts:
        labels = [each["label"] for each in found if each["image"] == row["image"]]
        assert {label: int(row[label]) for label in COLOURS} == {label: labels.count(label) for label in COLOURS}
    listed = detect(hfm, work)["boxes"]
    assert [(row["image"], row["x"]) for row in listed] == [(row["image"], float(row["x"])) for row in found]
    detect(hfm, work, "--threshold", 9, "--counts", tmp_path / "none.csv")
    assert [row["красный"] for row in rows_of(tmp_path / "none.csv")] == ["0"] * 20


def test_the_report_shows_the_planted_mistakes(hfm, work, tmp_path):
    header, dropped, *rest = (work / "test.csv").read_text().splitlines()
    (tmp_path / "truth.csv").write_text("\n".join([header, *rest, "7.png,красный,150,2,30,15"]))
    detect(hfm, work, "--truth", tmp_path / "truth.csv", "--report", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text()
    misses, alarms = page.split("Worst misses")[1].split("Worst false alarms")
    assert "красный, not found, in 7.png" in misses
    assert f", in {dropped.split(',')[0]}" in alarms
    assert "<svg" in page and "&#60;b&#62;πράσινο" in page and "<b>π" not in page


@pytest.mark.skipif(not ctypes.util.find_library("pangocairo-1.0"), reason="needs Pango")
def test_drawn_captions_show_letters_beyond_ascii(hfm, work, tmp_path):
    """Two labels that would both be a row of question marks give different pictures."""
    pictures = []
    for name, label in ("a", "жжжж"), ("b", "шшшш"):
        (tmp_path / f"{name}.csv").write_text((work / "train.csv").read_text().replace("красный", label))
        train(hfm, work / "train", tmp_path / f"{name}.csv", tmp_path / f"{name}.hfm", "--set=detector.units=0")
        hfm("detect", work / "test", "--model", tmp_path / f"{name}.hfm", "--draw", tmp_path / name)
        pictures.append([path.read_bytes() for path in sorted((tmp_path / name).glob("*.png"))])
    assert len(pictures[0]) == 20 and pictures[0] != pictures[1]
