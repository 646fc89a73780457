"""Data and mistakes that newcomers bring."""

import base64
import gzip
import io
import json
import re
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import encoded, features_in, noise, rows_of, train_quickly, write_folder, write_zip

QUICK = [f"--set={pair}" for pair in ("views.count=300", "layer2.planes=16", "learn.patches=500", "learn.rounds=15")]


def outlines(count, seed):
    """Masks of three shapes, with their classes."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        mask = Image.new("L", (48, 48))
        box = (np.array([10, 10, 38, 38]) + rng.integers(-3, 4, 4)).tolist()
        draw = ImageDraw.Draw(mask)
        (draw.ellipse, draw.rectangle, draw.line)[number % 3](box, fill=255, width=7)
        yield np.array(mask), number % 3


def write_icons(folder, count, seed, inks):
    members = {
        f"{label}/{number}.png": encoded(np.dstack([np.full_like(mask, inks[label]), mask]))
        for number, (mask, label) in enumerate(outlines(count, seed))
    }
    return write_folder(folder, members)


def input_of(model):
    return json.loads(np.load(model)["model.json"])["settings"]["input"]


@pytest.mark.parametrize(
    ("inks", "background", "level"),
    [((0, 0, 30), "white", 255), ((0, 0, 255), "gray", 128), ((255, 200, 90), "auto", 0)],
)
def test_cut_outs_lie_on_a_level_where_they_show(hfm, tmp_path, inks, background, level):
    train, test = write_icons(tmp_path / "train", 12, 1, inks), write_icons(tmp_path / "test", 30, 2, inks)
    model = tmp_path / "m.hfm"
    hfm("train", train, "-o", model, *QUICK, ranks=2)
    assert input_of(model).get("background") == background
    assert hfm("classify", test, "--model", model)["accuracy"] > 0.9
    hfm("extract", test, "--model", model, "--layer=0", "-o", tmp_path / "pixels")
    disc = features_in(tmp_path / "pixels")["0/0.png"]
    assert (disc[0, 0, 0], disc[0, 32, 32]) == (level, inks[0])
    assert hfm("annd", test)["annd"] < 0.5


def test_a_model_of_ink_on_paper_reads_ink_on_nothing(hfm, tmp_path):
    scans = {f"{label}/{number}.png": encoded(255 - mask) for number, (mask, label) in enumerate(outlines(12, 1))}
    hfm("train", write_folder(tmp_path / "scans", scans), "-o", tmp_path / "m.hfm", *QUICK)
    drawings = write_icons(tmp_path / "drawings", 30, 2, (0, 0, 0))
    assert hfm("classify", drawings, "--model", tmp_path / "m.hfm")["accuracy"] > 0.9


@pytest.mark.parametrize("clutter", ["synthetic", "none"])
def test_black_cut_outs_are_found_in_a_transparent_scene(hfm, tmp_path, clutter):
    model, found = tmp_path / "m.hfm", tmp_path / "found.csv"
    icons = write_icons(tmp_path / "icons", 12, 1, (0, 0, 0))
    hfm("train", icons, "--detector", "-o", model, *QUICK, "--set=views.count=600", "--clutter", clutter)
    scene = np.zeros((150, 200, 2), np.uint8)
    scene[60:108, 100:148, 1] = next(outlines(1, 5))[0]
    Image.fromarray(scene).save(tmp_path / "scene.png")
    (tmp_path / "truth.csv").write_text("image,label,x,y,width,height\nscene.png,0,100,60,48,48\nscene.png,O,0,0,9,9\n")
    done = hfm.run("detect", tmp_path / "scene.png", "--model", model, "-o", found, "--truth", tmp_path / "truth.csv")
    assert "such as 'O', count as missed: 1" in done.stderr
    best = rows_of(found)[0]
    listed = hfm.run("detect", tmp_path / "scene.png", "--model", model).stdout
    assert listed.startswith(f"{tmp_path}/scene.png  0  {float(best['score']):.3f}")
    assert best["label"] == "0"
    assert float(best["x"]) + float(best["width"]) / 2 == pytest.approx(124, abs=6)


@pytest.mark.parametrize(("white", "dtype", "level"), [(1, np.uint8, 255), (16, np.float64, 255), (64, np.uint8, 64)])
def test_dim_images_are_brightened_by_a_mapping_that_the_model_keeps(hfm, tmp_path, white, dtype, level):
    for name, count, seed in [("train", 12, 1), ("test", 30, 2)]:
        masks, labels = zip(*outlines(count, seed), strict=True)
        np.save(tmp_path / f"{name}.npy", (np.array(masks) // 255 * white).astype(dtype))
        np.save(tmp_path / f"{name}-labels.npy", labels)
    model = tmp_path / "m.hfm"
    size = ["--set=input.width=48", "--set=input.height=48"]
    hfm("train", tmp_path / "train.npy", "--labels", tmp_path / "train-labels.npy", "-o", model, *QUICK, *size)
    test = [tmp_path / "test.npy", "--labels", tmp_path / "test-labels.npy", "--model", model]
    assert hfm("classify", *test)["accuracy"] > 0.9
    # The same values are mapped alike in a file of another type.
    Image.fromarray(np.load(test[0])[0].astype(np.uint8)).save(tmp_path / "0.png")
    for number, source in enumerate([test[0], tmp_path / "0.png"]):
        hfm("extract", source, "--model", model, "--layer=0", "-o", tmp_path / str(number))
        assert next(iter(features_in(tmp_path / str(number)).values())).max() == level


@pytest.mark.parametrize(
    ("low", "span", "dtype"), [(110, 12, np.uint8), (30000, 100, np.uint16), (0, 1e-4, float), (0.5, 1e-3, float)]
)
def test_a_narrow_span_of_values_is_widened(hfm, tmp_path, low, span, dtype):
    def save(name, count, seed):
        masks, labels = zip(*outlines(count, seed), strict=True)
        np.save(tmp_path / f"{name}.npy", (low + np.array(masks) / 255 * span).astype(dtype))
        np.save(tmp_path / f"{name}-labels.npy", labels)
        return [tmp_path / f"{name}.npy", "--labels", tmp_path / f"{name}-labels.npy"]

    model = tmp_path / "m.hfm"
    hfm("train", *save("train", 12, 1), "-o", model, *QUICK)
    assert hfm("classify", *save("test", 30, 2), "--model", model)["accuracy"] > 0.9
    hfm("extract", tmp_path / "test.npy", "--model", model, "--layer=0", "-o", tmp_path / "pixels")
    pixels = features_in(tmp_path / "pixels")["0"]
    assert np.ptp(pixels) == 255


def test_pictures_that_hfm_drew_are_no_input(hfm, tmp_path):
    icons, model = write_icons(tmp_path / "icons", 12, 1, (255, 255, 255)), tmp_path / "m.hfm"
    hfm("train", icons, "--detector", "-o", model, *QUICK)
    (tmp_path / "job.toml").write_text('task = "classify"\ndata.source = "icons"\n')
    hfm("inspect", model, icons / "0/0.png", "-o", icons / "inspected")
    assert hfm("run", tmp_path / "job.toml", "-o", icons / "results", *QUICK)["computed"] == 1
    for _ in range(2):
        assert hfm("detect", icons, "--model", model, "--draw", icons / "0")["images"] == 12
    assert hfm("run", tmp_path / "job.toml", "-o", icons / "results", *QUICK)["computed"] == 0


def test_box_files_as_people_paste_them(hfm, tmp_path):
    scenes = write_folder(tmp_path / "scenes", {"a.png": encoded(noise(200, 200))})
    words = ["train", scenes, "--detector", "-o", tmp_path / "m.hfm", *QUICK, "--boxes"]
    (tmp_path / "b.csv").write_text("image,label,x,y,width,height\na.png,x y,0,0,50,50\na.png,x\xa0y,99,99,50,50\n")
    assert hfm(*words, tmp_path / "b.csv")["classes"] == 1
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 50, 50]} for x in (0, None)],
    }
    (tmp_path / "b.json").write_text(json.dumps(coco))
    said = hfm(*words, tmp_path / "b.json", "--force")["input"]["boxes"]
    assert "annotation 2: the box lacks a usable number" in said[-1]


def test_a_list_without_a_path_column_names_the_option(hfm, tmp_path):
    (tmp_path / "list.csv").write_text("left,right,class\na.png,b.png,cat\n")
    assert "--path-column" in hfm.refusal("train", tmp_path / "list.csv", "-o", tmp_path / "m.hfm")


def test_config_prints_the_settings_that_models_leave_unsaid(hfm):
    assert {"gain": 0, "background": "auto"}.items() <= hfm("config")["input"].items()


def test_the_parts_of_a_data_set_are_not_taken_for_classes(hfm, tmp_path):
    def folder(name, *parts):
        members = {f"{part}/{label}/1.png": encoded(noise(32, 32)) for part in parts for label in ("cat", "dog")}
        return write_folder(tmp_path / name, members)

    parted = folder("parted", "Train", "seg_test", "val")
    assert "Train, seg_test, val are parts of a data set" in hfm.refusal("train", parted, "-o", tmp_path / "m.hfm")
    (tmp_path / "job.toml").write_text('task = "classify"\ndata.source = "parted"\n')
    assert "parts of a data set" in hfm.refusal("run", tmp_path / "job.toml", "--dry-run")
    assert hfm("train", parted, "-o", tmp_path / "m.hfm", "--label-pattern=/(.*)/", *QUICK)["classes"] == 2
    assert train_quickly(hfm, folder("toys", "train", "oval"), tmp_path / "toys.hfm", "head.kind=tvtu").exists()


def test_tables_from_savetxt_give_what_a_csv_file_gives(hfm, tmp_path):
    table = np.column_stack([np.random.default_rng(1).normal(size=(40, 3)), np.arange(40) % 2])
    np.savetxt(tmp_path / "t.csv", table, delimiter=",")
    np.savetxt(tmp_path / "plain.txt", table)
    np.savetxt(tmp_path / "aligned.txt", table, fmt="%26.18e", header="x y z label")
    np.savetxt(tmp_path / "t.csv.gz", table, delimiter=",")
    expected = hfm("annd", tmp_path / "t.csv")
    for name in ["plain.txt", "aligned.txt", "t.csv.gz"]:
        result = hfm("annd", tmp_path / name)
        assert (result["annd"], result["points"], result["dimensions"]) == (expected["annd"], 40, 3)
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((tmp_path / "t.csv").read_bytes())[:-200])
    assert "cut.csv.gz: the file is cut short" in hfm.refusal("annd", tmp_path / "cut.csv.gz")


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_standard_output_is_no_output_file(hfm, tmp_path, output):
    assert "not standard output" in hfm.refusal("synth", "toy", "gauss", "-o", output, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_only_near_words_are_suggested(hfm):
    assert "did you mean 'classify'" in hfm.refusal("clasify")
    assert "did you mean '--detector'" in hfm.refusal("config", "--det")
    assert "see 'hfm train --help'" in hfm.refusal("train", "x", "-o", "y", "--epochs", "4")
    assert hfm.run("help", "train").stdout == hfm.run("train", "--help").stdout != ""


def test_a_part_of_a_split_says_how_many_images_it_may_lose(hfm, tmp_path):
    members = {f"{i % 2}/{i}.png": b"bad" if i in (0, 4, 8) else encoded(noise(16, 16, seed=i)) for i in range(20)}
    write_folder(tmp_path / "set", members)
    (tmp_path / "job.toml").write_text('task = "classify"\ndata = {source = "set", max_unreadable = 0.1}\n')
    done = hfm.run("run", tmp_path / "job.toml", "-o", tmp_path / "out")
    assert "3 of 10 images could not be read" in done.stderr
    assert "; 2 may be left out" in done.stderr


def test_the_annd_page_shows_deep_images_as_they_were_measured(hfm, tmp_path):
    pixels = [np.full((4, 4), 30000 + 10 * (i % 4), np.uint16) for i in range(400)]
    write_folder(tmp_path / "deep", {f"{i // 200}/{i}.png": encoded(each) for i, each in enumerate(pixels)})
    hfm("annd", tmp_path / "deep", "-o", tmp_path / "out")
    pictures = re.findall(r"data:image/png;base64,([^\"]+)", (tmp_path / "out/report.html").read_text())
    levels = {int(level) for each in pictures for level in np.unique(Image.open(io.BytesIO(base64.b64decode(each))))}
    assert levels >= {0, 85, 170, 255}


@pytest.mark.parametrize("as_list", [True, False])
def test_labels_as_people_paste_and_save_them(hfm, tmp_path, as_list):
    folder = write_folder(tmp_path / "set", {f"{i}.png": encoded(noise(16, 16, seed=i)) for i in range(4)})
    table, model = tmp_path / "set.csv", tmp_path / "m.hfm"

    def train(labels, encoding="utf-8"):
        table.write_text("path,label\n" + "".join(f"{i}.png,{each}\n" for i, each in enumerate(labels)), encoding)
        source = [table, "--root", folder] if as_list else [folder, "--labels", table]
        done = hfm.run("train", *source, "-o", model, "--force", "--set=network.layers=0", "--set=views.count=40")
        return json.loads(np.load(model)["model.json"])["labels"], done.stderr

    labels, notes = train(["thé vert", "thé\xa0vert", "eau\xa0", "eau"])
    assert labels == ["eau", "thé vert"]
    assert "spelling" not in notes and "UTF-8" not in notes
    assert "'Eau.' and 'eau' are two classes" in train(["a", "A", "eau", "Eau."])[1]
    assert "set.csv: is not in UTF-8" in train(["thé", "thé", "eau", "eau"], "cp1252")[1]


def write_outlines(folder, shade, kind="png"):
    members = {
        f"{label}/{number}.{kind}": encoded(shade(mask), kind.upper())
        for number, (mask, label) in enumerate(outlines(12, 1))
    }
    return write_folder(folder, members)


def test_views_of_faint_images_suit_their_model(hfm, tmp_path):
    dim, model = write_outlines(tmp_path / "dim", lambda mask: mask // 9 + 20), tmp_path / "m.hfm"
    hfm("train", dim, "-o", model, *QUICK)
    hfm("synth", "views", dim, "--count=60", "--set=views.noise=0", "-o", tmp_path / "views.tar")
    assert input_of(model)["high"] < 64
    assert hfm("classify", tmp_path / "views.tar", "--model", model)["accuracy"] > 0.9
    hfm("synth", "scenes", dim, "--count=1", "--clutter=none", "--set=views.noise=0", "-o", tmp_path / "scenes.tar")
    with tarfile.open(tmp_path / "scenes.tar") as scenes:
        assert np.max(Image.open(scenes.extractfile(scenes.next()))) < 64


def test_faint_floats_may_dip_below_zero(hfm, tmp_path):
    floats = write_outlines(tmp_path / "floats", lambda mask: np.float32(mask / 1000 - 0.08), "tiff")
    assert hfm("train", floats, "-o", tmp_path / "m.hfm", *QUICK)["unreadable"] == 0
    assert input_of(tmp_path / "m.hfm")["low"] == pytest.approx(-0.08)


def test_no_break_spaces_match_in_folders_lists_and_models(hfm, tmp_path):
    members = {f"a\xa0{label}/{number}.png": encoded(mask) for number, (mask, label) in enumerate(outlines(12, 1))}
    folder, model = write_folder(tmp_path / "images", members), tmp_path / "m.hfm"
    rows = "".join(f"{name},{name.split('/')[0]}\n" for name in members)
    (folder / "list.csv").write_text("path,label\n" + rows, encoding="utf-8")
    hfm("train", folder, "-o", model, *QUICK)
    with zipfile.ZipFile(model) as archive:
        stored = {name: archive.read(name) for name in archive.namelist()}
    assert b'"a 0"' in stored["model.json"]
    stored["model.json"] = stored["model.json"].replace(b'"a ', '"a\xa0'.encode())
    for used in (model, write_zip(tmp_path / "older.hfm", stored)):
        for source in (folder, folder / "list.csv"):
            assert hfm("classify", source, "--model", used)["accuracy"] == 1


@pytest.mark.parametrize("names", [("valid", "not_valid"), ("freight_train", "passenger_train")])
def test_classes_may_be_named_like_one_part_of_a_data_set(hfm, tmp_path, names):
    folder = write_folder(tmp_path / "images", {f"{name}/1.png": encoded(noise(32, 32)) for name in names})
    assert hfm("train", folder, "-o", tmp_path / "m.hfm", *QUICK)["classes"] == 2
