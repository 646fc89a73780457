"""Boxes as labelling tools export them, and scores as pycocotools gives them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

LABELS = ["disc", "frame"]
WIDTH, HEIGHT, SIDE, SCENES = 128, 80, 32, 8
QUICK = ["--detector", "--set=views.count=200"]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def draw_scenes(folder):
    """Returns each scene's boxes, as a class's number and a corner."""
    rng, scenes = np.random.default_rng(1), []
    folder.mkdir(parents=True)
    for number in range(SCENES):
        scene = Image.fromarray(rng.integers(20, 60, (HEIGHT, WIDTH), np.uint8))
        pen = ImageDraw.Draw(scene)
        scenes.append([(kind, int(rng.integers(4, 28)) + 64 * kind, int(rng.integers(4, 44))) for kind in (0, 1)])
        for kind, x, y in scenes[-1]:
            corners = [x + 2, y + 2, x + SIDE - 3, y + SIDE - 3]
            pen.rectangle(corners, outline=220, width=4) if kind else pen.ellipse(corners, fill=220)
        scene.save(folder / f"{number}.png")
    return scenes


def voc(number, boxes):
    objects = "".join(
        f"<object><name>{LABELS[kind]}</name><difficult>0</difficult><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + SIDE}</xmax><ymax>{y + SIDE}</ymax></bndbox></object>"
        for kind, x, y in boxes
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation><filename>renamed-{number}.png</filename>{size}{objects}</annotation>"


def yolo(boxes):
    return "".join(
        f"{kind} {(x + SIDE / 2) / WIDTH:.6f} {(y + SIDE / 2) / HEIGHT:.6f} {SIDE / WIDTH} {SIDE / HEIGHT}\n"
        for kind, x, y in boxes
    )


def cvat(scenes):
    shape = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    shapes = ["".join(shape.format(LABELS[k], x, y, x + SIDE, y + SIDE) for k, x, y in boxes) for boxes in scenes]
    return (
        "<annotations>" + "".join(f'<image name="{n}.png">{s}</image>' for n, s in enumerate(shapes)) + "</annotations>"
    )


def coco(scenes):
    boxes = [(number, *box) for number, some in enumerate(scenes) for box in some]
    return json.dumps(
        {
            "images": [{"id": number, "file_name": f"{number}.png"} for number in range(len(scenes))],
            "categories": [{"id": kind, "name": name} for kind, name in enumerate(LABELS)],
            "annotations": [{"image_id": n, "category_id": k, "bbox": [x, y, SIDE, SIDE]} for n, k, x, y in boxes],
        }
    )


def lay_out(layout, root):
    """Writes a data set whose first six scenes are annotated for training. Returns the source to name."""
    folders = {"voc": "JPEGImages", "yaml": "train/images", "coco": "images/train"}
    images = root / folders.get(layout, "images")
    scenes = draw_scenes(images)
    for number, boxes in enumerate(scenes):
        if layout == "voc":
            put(root / f"Annotations/{number}.xml", voc(number, boxes))
        if layout == "yaml" and number >= 6:
            put(root / f"valid/labels/{number - 6}.txt", yolo(boxes))
            (root / "valid/images").mkdir(exist_ok=True)
            (images / f"{number}.png").rename(root / f"valid/images/{number - 6}.png")
        if number < 6 and layout in (places := {"sidecars": "images", "labels": "labels", "yaml": "train/labels"}):
            put(root / places[layout] / f"{number}.txt", yolo(boxes))
    texts = {
        "voc": {"ImageSets/Main/train.txt": "0\n1\n2\n3\n4\n5\n", "ImageSets/Main/test.txt": "6\n7\n"},
        "sidecars": {"images/classes.txt": "disc\nframe\n"},
        "labels": {"obj.names": "disc\r\nframe\r\n"},
        "yaml": {"data.yaml": "path: /gone\ntrain: ../train/images\nval: ../valid/images\nnames: [disc, frame]\n"},
        "cvat": {"annotations.xml": cvat(scenes[:6])},
        "coco": {"annotations/instances_train.json": coco(scenes[:6])},
    }
    for name, text in texts[layout].items():
        put(root / name, text)
    return images


def understood(result):
    return "\n".join(result["input"]["boxes"])


@pytest.fixture(scope="module")
def work(hfm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxes")
    put(folder / "plain.json", coco(draw_scenes(folder / "scenes")[:6]))
    hfm("train", folder / "scenes", "--boxes", folder / "plain.json", *QUICK, "-o", folder / "model.hfm")
    return folder


def scored(hfm, work, source, *words, **options):
    return hfm("detect", source, "--model", work / "model.hfm", *words, **options)


@pytest.mark.parametrize("layout", ["voc", "sidecars", "labels", "yaml", "cvat", "coco"])
def test_every_layout_is_found_and_gives_the_same_boxes(hfm, work, tmp_path, layout):
    images = lay_out(layout, tmp_path / "set")
    archive = shutil.make_archive(tmp_path / "packed", "zip" if len(layout) % 2 else "gztar", tmp_path, "set")
    for source in images, tmp_path / "set", archive:
        # A missing folder of clutter ends the command once it has described its input.
        done = hfm.run("train", source, *QUICK, "--clutter", tmp_path / "absent", "-o", tmp_path / "model.hfm")
        assert "12 objects in 6 images: disc 6, frame 6" in done.stderr
    truth = {"voc": "ImageSets/Main/train.txt", "yaml": "data.yaml"}.get(layout, "")
    found = scored(hfm, work, images, "--truth", tmp_path / "set" / truth)
    plain = scored(hfm, work, work / "scenes", "--truth", work / "plain.json")
    assert (found["objects"], found["coco_ap"]) == (12, plain["coco_ap"])
    assert plain["average_precision"] > 0.9


@pytest.mark.parametrize(("layout", "index"), [("voc", "ImageSets/Main/test.txt"), ("yaml", "data.yaml")])
def test_a_split_file_or_data_yaml_is_a_source_with_its_truth(hfm, work, tmp_path, layout, index):
    lay_out(layout, tmp_path)
    found = scored(hfm, work, tmp_path / index, ranks=3)
    assert (found["images"], found["objects"]) == (2, 4)


def test_boxes_beside_scenes_give_the_model_of_a_plain_file(hfm, work, tmp_path):
    hfm("train", lay_out("sidecars", tmp_path), *QUICK, "-o", tmp_path / "model.hfm")
    found, plain = (np.load(folder / "model.hfm") for folder in (tmp_path, work))
    arrays = [name for name in plain if name.startswith("detector/")]
    assert arrays and all(np.array_equal(found[name], plain[name]) for name in arrays)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scenes/0.json", '{"shapes": [{"label": "disc", "points": [[1, 2], [30, 40]]}]}'),
        ("scenes/0.txt", "Car 0.00 0 -1.58 5.1 17.3 61.4 20.1\n"),
        ("scenes/0.txt", "0 20 20 32 32\n"),
        ("scenes/0.xml", "<annotation><object>"),
        ("scenes/boxes.csv", "image,label,x,y,width,height\nother.png,disc,1,1,32,32\n"),
        ("scenes/_annotations.txt", "0.png 1,1,33,33,0 40,1,72,33,1\n"),
        ("scenes/found.csv", "image,label,x,y,width,height,score\n0.png,disc,1,1,32,32,0.9\n"),
        ("mine.csv", "image,label,x,y,width,height\n0.png,disc,1,1,32,32\n"),
    ],
)
def test_annotations_that_cannot_be_used_are_named(hfm, tmp_path, name, text):
    draw_scenes(tmp_path / "scenes")
    put(tmp_path / name, text)
    message = hfm.refusal("train", "scenes", *QUICK, "-o", "model.hfm", cwd=tmp_path)
    assert name in message and "--boxes none" in message


def test_two_kinds_of_annotation_need_a_choice(hfm, work, tmp_path):
    images = lay_out("sidecars", tmp_path)
    put(images / "0.xml", voc(0, [(0, 1, 1)]))
    assert "0.xml" in hfm.refusal("detect", images, "--model", work / "model.hfm", "--truth", images)
    assert "1 object in 1 image" in understood(scored(hfm, work, images, "--truth", images / "*.xml"))


def random_truth(rng, detections):
    """Near some of the detections, with crowds, unused categories, and ids in another order than the images."""
    as_id = [int, str][int(rng.integers(2))]
    ids = {number + 1: as_id(place) for number, place in enumerate(rng.permutation(SCENES)[:-1])}
    categories = [(0, "disc"), (7, "disc"), (1, "frame"), (2, "unused"), (4, "unknown to the model")]
    annotations = []
    for found in detections:
        if found["image_id"] in ids and rng.random() < 0.7:
            crowd = rng.random() < 0.2
            x, y, width, height = np.add(found["bbox"], rng.normal(0, 3, 4) + crowd * np.array([-8, -8, 16, 16]))
            category = [7, 1][found["category_id"] - 1] if rng.random() < 0.9 else int(rng.choice([7, 1, 4]))
            annotations.append(
                {"id": len(annotations) + 1, "image_id": ids[found["image_id"]], "category_id": category}
                | {"bbox": [x, y, width, height], "area": width * height, "iscrowd": int(crowd)}
            )
    return {
        "info": {},
        "images": [{"id": id, "file_name": f"{number - 1}.png"} for number, id in ids.items()],
        "categories": [{"id": id, "name": name} for id, name in categories],
        "annotations": annotations,
    }


def test_pycocotools_reads_the_detections_and_agrees(hfm, work, tmp_path):
    reader, judge = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    scored(hfm, work, work / "scenes", "--threshold", -9, "-o", tmp_path / "all.json")
    detections = json.loads((tmp_path / "all.json").read_text())["annotations"]
    for seed in range(8):
        rng = np.random.default_rng(seed)
        put(tmp_path / f"{seed}.json", json.dumps(random_truth(rng, detections)))
        truth = reader.COCO(tmp_path / f"{seed}.json")
        threshold = -9 if seed < 4 else np.quantile([found["score"] for found in detections], rng.uniform(0.1, 0.7))
        output = tmp_path / (f"{seed}.bbox.json" if seed % 2 else f"{seed}-set.json")
        words = ["--truth", tmp_path / f"{seed}.json", "--threshold", threshold, "-o", output]
        ours, answers = scored(hfm, work, work / "scenes", *words), str(output)
        if seed % 2 == 0:
            written = reader.COCO(output)
            assert len(written.imgs) == SCENES
            answers = [answer for answer in written.anns.values() if answer["image_id"] in truth.imgs]
        theirs = judge.COCOeval(truth, truth.loadRes(answers), "bbox")
        theirs.evaluate()
        theirs.accumulate()
        theirs.summarize()
        assert 0.02 < theirs.stats[1] < 0.99
        for name in ["accepted_coco_ap"] + ["coco_ap"] * (seed < 4):
            assert [ours[name], ours[name + "50"]] == pytest.approx(theirs.stats[:2], abs=1e-9)


def box_table(path, scenes, heading="label", names=LABELS, copies=1):
    rows = [f"{n}.png,{x},{y},{SIDE},{SIDE},{names[kind]}\n" for n, boxes in enumerate(scenes) for kind, x, y in boxes]
    put(path, f"image,x,y,width,height,{heading}\n" + "".join(rows * copies))
    return path


def test_numbered_classes_are_not_passed_over(hfm, work, tmp_path):
    scenes = draw_scenes(tmp_path / "scenes")
    detect = ["detect", work / "scenes", "--model", work / "model.hfm", "--truth"]
    assert "0 8, 1 8" in hfm.run(*detect, box_table(tmp_path / "a.csv", scenes, "cls", "01")).stderr
    assert "--label-column species" in hfm.refusal(*detect, box_table(tmp_path / "b.csv", scenes, "species", "01"))


def test_a_repeated_row_is_one_object(hfm, work, tmp_path):
    table = box_table(tmp_path / "twice.csv", draw_scenes(tmp_path / "scenes"), copies=2)
    found = scored(hfm, work, work / "scenes", "--truth", table)
    assert found["objects"] == 2 * SCENES
    assert "repeats an earlier one" in understood(found)


def test_coco_as_python_and_lvis_write_it(hfm, work, tmp_path):
    truth = json.loads((work / "plain.json").read_text())
    for image in truth["images"]:
        image["coco_url"] = "http://example.org/val/" + image.pop("file_name")
    truth["annotations"][0]["bbox"][2] = float("nan")
    truth["annotations"][1]["area"] = -float("inf")
    truth["categories"][0]["name"] = 'a "NaN'
    put(tmp_path / "truth.json", json.dumps(truth))
    found = scored(hfm, work, work / "scenes", "--truth", tmp_path / "truth.json")
    assert '11 objects in 6 images: a "NaN 5, frame 6' in understood(found)


def test_results_can_be_written_again_beside_the_truth(hfm, work, tmp_path):
    shutil.copy(work / "plain.json", tmp_path)
    outputs = ["-o", tmp_path / "found.csv", "--curve", tmp_path / "curve.csv", "--draw", tmp_path / "drawn"]
    for _ in range(2):
        assert scored(hfm, work, work / "scenes", "--truth", tmp_path, *outputs)["objects"] == 12


def test_percent_is_not_taken_for_pixels(hfm, work, tmp_path):
    scenes = draw_scenes(tmp_path / "scenes")
    for path in (tmp_path / "scenes").iterdir():
        Image.open(path).resize((2 * WIDTH, 4 * HEIGHT)).save(path)
    in_percent = [[(kind, x / 2, y) for kind, x, y in boxes] for boxes in scenes]
    table = box_table(tmp_path / "percent.csv", in_percent)
    assert "are in percent" in hfm.refusal(
        "detect", tmp_path / "scenes", "--model", work / "model.hfm", "--truth", table
    )


def test_keypoints_are_not_taken_for_a_polygon(hfm, work, tmp_path):
    for number in range(SCENES):
        put(tmp_path / f"labels/{number}.txt", "0 0.6 0.5 0.2 0.3 0.55 0.45 0.65 0.55\n")
    detect = ["detect", work / "scenes", "--model", work / "model.hfm", "--truth", tmp_path / "labels"]
    assert "kpt_shape" in hfm.refusal(*detect)
