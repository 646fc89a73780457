"""Labels reach the right images, however they are written down, and every command says how."""

import shutil
import subprocess
import tarfile

import numpy as np
import pytest
from PIL import Image
from samples import encoded, features_in, rows_of, train_quickly, write_folder, write_tar

COUNT = 24
NAMES = np.array(["bar", "mammal;cat", "pole"])


def pictures():
    images = np.random.default_rng(0).integers(0, 90, (COUNT, 16, 16), dtype=np.uint8)
    images[0::3, 6:10] += 150
    images[1::3, 4:12, 4:12] += 150
    images[2::3, :, 6:10] += 150
    return images, np.arange(COUNT) % 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"{i:03}.png": encoded(image) for i, image in enumerate(pictures()[0])}
    return write_folder(tmp_path_factory.mktemp("labels") / "images", files)


@pytest.fixture(scope="module")
def model(hfm, folder):
    return train_quickly(hfm, folder, folder.parent / "m.hfm", "layer2.planes=4")


def written(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def label_file(path, form, items, labels):
    classes = sorted(set(labels))
    header, row = {
        "spaces": ([], lambda i: f"{i:03}.png {labels[i]}"),
        "bare": ([], lambda i: f"{i:03}\t{labels[i]}"),
        "numbers": (["id,label"], lambda i: f"{i},{labels[i]}"),
        "windows": (["breed;file"], lambda i: f"{labels[i]};C:\\set\\images\\{i:03}.PNG"),
        "one-hot": (
            [", ".join(["filename", *classes])],
            lambda i: ", ".join([f"{i:03}.png", *(str(int(labels[i] == name)) for name in classes)]),
        ),
    }[form]
    return written(path, [*header, *map(row, items)])


@pytest.mark.parametrize("form", ["spaces", "bare", "numbers", "windows", "one-hot"])
def test_any_names_order_and_part_of_a_table_join_the_same(hfm, folder, model, tmp_path, form):
    for seed, size in enumerate([COUNT, COUNT, 15]):
        random = np.random.default_rng(seed)
        names = random.permutation(["7", "10", "café", "big cat", "None", "target"])[:3]
        labels, items = names[pictures()[1]], random.permutation(COUNT)[:size]
        table = label_file(tmp_path / "labels.txt", form, items, labels)
        expected = {f"{i:03}.png": labels[i] for i in items}
        for number, source in enumerate([[folder, "--labels", table], [table, "--root", folder]]):
            out = tmp_path / f"{seed}-{number}"
            hfm("extract", *source, "--model", model, "--layer=0", "-o", out, ranks=2 if seed + number == 3 else None)
            assert {row["id"]: row["label"] for row in rows_of(out / "index.csv") if row["label"]} == expected


def test_relabelling_and_reordering_leave_the_figures_alone(hfm, folder, tmp_path):
    figures = []
    for seed, names in enumerate([["0", "1", "2"], ["z", "b 1", "a"], ["2.0", "0.0", "1.0"]]):
        order, labels = np.random.default_rng(seed).permutation(COUNT), np.array(names)[pictures()[1]]
        source = [folder, "--labels", label_file(tmp_path / "l.csv", "numbers", order, labels)]
        hfm("train", *source, "-o", tmp_path / f"{seed}.hfm", "--set=views.count=150")
        figures.append(
            (hfm("annd", *source)["annd"], hfm("classify", *source, "--model", tmp_path / f"{seed}.hfm")["accuracy"])
        )
    assert figures == [(figures[0][0], pytest.approx(1, abs=0.05))] * 3
    np.save(tmp_path / "floats.npy", np.array([2.0, 0.0, 1.0])[pictures()[1]])
    assert (
        hfm("classify", folder, "--labels", tmp_path / "floats.npy", "--model", tmp_path / "2.hfm")["accuracy"] > 0.95
    )


def test_a_command_says_how_it_understood_its_input(hfm, folder, tmp_path):
    table = label_file(tmp_path / "l.csv", "numbers", [*range(3, 18), 99], [*NAMES[pictures()[1]], *["x"] * 76])
    told = hfm("annd", folder, "--labels", table)["input"]
    assert told["source"] == [f"{folder}: 24 images in 3 classes: bar (5), mammal;cat (5), pole (5); 9 with no label."]
    for part in ("column 'label'", "joined by its column 'id'", "'3' is 003.png", "nothing for 1 row, such as '99'"):
        assert part in told["labels"][0]
    assert {*told["source"], *told["labels"]} <= set(hfm.run("annd", folder, "--labels", table).stderr.splitlines())


def test_parts_of_a_data_set_are_no_classes_even_once_extracted(hfm, model, tmp_path):
    images, labels = pictures()
    files = {f"{['train', 'test'][i % 2]}/{NAMES[labels[i]]}/{i}.png": encoded(images[i]) for i in range(COUNT)}
    source = write_folder(tmp_path / "set", files)
    hfm("extract", source, "--model", model, "--label-pattern=/(.*)/", "-o", tmp_path / "classes")
    hfm("extract", source, "--model", model, "-o", tmp_path / "parts")
    for path in (source, tmp_path / "parts"):
        assert "test, train are parts of a data set" in hfm.refusal("annd", path)
    assert (
        hfm("annd", tmp_path / "parts", "--label-pattern=/(.*)/")["annd"] == hfm("annd", tmp_path / "classes")["annd"]
    )


@pytest.mark.parametrize("ranks", [None, 3])
def test_annd_leaves_a_points_own_group_out(hfm, tmp_path, ranks):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(600) // 6)
    labels, points = groups % 2, random.normal(size=(100, 4))[groups] + random.normal(0, 0.01, (600, 4))
    rows = [f"g{groups[i]}_{i},{','.join(map(str, points[i]))},{labels[i]}" for i in range(600)]
    table = written(tmp_path / "t.csv", ["id,a,b,c,d,label", *rows])

    distances = np.linalg.norm(points[:, None] - points, axis=2)
    distances[groups[:, None] == groups] = np.inf
    np.fill_diagonal(distances, 0)
    agreement = (labels[np.argsort(distances)] == labels[:, None]).mean(0)
    area = (601 * (agreement / np.arange(1, 601) / np.arange(2, 602)).sum() - 0.75) / 600
    grouped = hfm("annd", table, r"--group-pattern=g(\d+)_", ranks=ranks)["annd"]
    assert grouped == pytest.approx(4 * (1 - area), abs=1e-9)
    assert hfm("annd", table)["annd"] < 0.4 < 0.8 < grouped


def test_groups_stay_with_extracted_features_and_are_refused_where_they_do_nothing(hfm, folder, model, tmp_path):
    source = [folder, r"--label-pattern=(\d)\.", r"--group-pattern=^\d\d", "--model", model]
    hfm("extract", *source, "--layer=1", "-o", tmp_path / "out")
    assert "24 points are in 3 groups" in hfm("annd", tmp_path / "out")["input"]["groups"][0]
    assert "--group-pattern" in hfm.refusal("classify", *source)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_member_of_a_npz_file_is_an_array(hfm, folder, tmp_path, save):
    images, labels = pictures()
    expected = hfm("annd", folder, "--labels", written(tmp_path / "l.txt", map(str, labels)))["annd"]
    save(pair := tmp_path / "pair.npz", images=images, labels=labels[:, None])
    assert hfm("annd", pair, "--labels", pair)["annd"] == expected
    save(both := tmp_path / "both.npz", x_test=images[::-1], x_train=images, y_train=labels)
    assert hfm("annd", f"{both}:x_train", "--labels", f"{both}:y_train", ranks=2)["annd"] == expected
    assert "x_test, x_train, y_train; name one" in hfm.refusal("annd", both, "--labels", both)
    assert "has no array 'x'" in hfm.refusal("annd", f"{both}:x", "--labels", both)


def test_a_table_that_names_a_tiff_file_labels_its_pages(hfm, tmp_path):
    pages = list(map(Image.fromarray, pictures()[0]))
    stacks = {f"{k}.tif": encoded(pages[k], "TIFF", save_all=True, append_images=pages[k + 3 :: 3]) for k in range(3)}
    table = written(tmp_path / "l.csv", ["1.tif,b", "0.tif,a"])
    assert hfm("annd", write_folder(tmp_path / "stacks", stacks), "--labels", table)["points"] == 16


@pytest.mark.parametrize("packer", ["bzip2", "xz", "zstd"])
def test_other_packings_read_as_the_plain_tar_file(hfm, folder, model, tmp_path, packer):
    if not shutil.which(packer):
        pytest.skip(f"needs {packer}")
    plain = write_tar(tmp_path / "a.tar", {path.name: path.read_bytes() for path in folder.iterdir()})
    subprocess.run([packer, "-k", plain], check=True, capture_output=True)
    (packed,) = tmp_path.glob("a.tar.*")
    for source, out in ((plain, "plain"), (packed, "packed")):
        hfm("extract", source, "--model", model, "--layer=0", "-o", tmp_path / out)
    np.testing.assert_equal(features_in(tmp_path / "packed"), features_in(tmp_path / "plain"))
    packed.write_bytes(packed.read_bytes()[:-40])
    assert packed.name in hfm.refusal("extract", packed, "--model", model, "-o", tmp_path / "cut")


@pytest.mark.parametrize("layout", ["gnu", "posix"])
def test_members_with_holes_are_read(hfm, model, tmp_path, layout):
    source = write_folder(tmp_path / "set", {"z.png": encoded(pictures()[0][0])})
    for name, head in (("holes.pgm", b"P5 512 512 255\n"), ("run.log", b"text")):
        with open(source / name, "wb") as file:
            file.write(head)
            for row in range(40, 500, 40):
                file.seek(512 * row)
                file.write(b"\xff" * 2048)
            file.truncate(len(head) + 512 * 512)
    subprocess.run(["tar", "-S", "--sort=name", f"--format={layout}", "-cf", "a.tar", "set"], cwd=tmp_path, check=True)
    with tarfile.open(tmp_path / "a.tar") as tar:
        if not tar.getmember("set/holes.pgm").issparse():
            pytest.skip("the file system keeps no holes")
    for path, out in ((source, "files"), (tmp_path / "a.tar", "members")):
        hfm("extract", path, "--model", model, "--layer=0", "-o", tmp_path / out)
    np.testing.assert_equal(*(list(features_in(tmp_path / out).values()) for out in ("files", "members")))


@pytest.mark.parametrize("other", ["{}", "upload/3fa9-{}.png"])
def test_a_row_counter_does_not_win_against_another_column_of_names(hfm, folder, tmp_path, other):
    order = np.random.default_rng(0).permutation(COUNT)
    rows = [f"{row},{other.format(i)},{i % 3}" for row, i in enumerate(order)]
    table = written(tmp_path / "l.csv", ["id,specimen,label", *rows])
    assert "column 'id' may only count the rows" in hfm.refusal("annd", folder, "--labels", table)
    assert hfm("annd", folder, "--labels", table, "--path-column=id")["annd"] > 0.5


def test_labels_alone_may_have_any_heading(hfm, folder, tmp_path):
    labels = ["abc"[kind] for kind in pictures()[1]]
    expected = hfm("annd", folder, "--labels", written(tmp_path / "bare.txt", labels))["annd"]
    assert hfm("annd", folder, "--labels", written(tmp_path / "l.csv", ["species", *labels]))["annd"] == expected
    assert "has 25 labels" in hfm.refusal("annd", folder, "--labels", written(tmp_path / "more.csv", ["a", *labels]))


def test_measurements_and_json_do_not_pass_for_classes(hfm, folder, tmp_path):
    table = written(tmp_path / "l.csv", ["id,target", *(f"{i},{i / 8}" for i in range(COUNT))])
    assert "holds fractions" in hfm.refusal("annd", folder, "--labels", table)
    lines = written(tmp_path / "l.jsonl", [f'{{"label": {i % 3}}}' for i in range(COUNT)])
    assert "not read from JSON" in hfm.refusal("annd", folder, "--labels", lines)


def test_groups_that_are_the_classes_leave_nothing_to_measure(hfm, tmp_path):
    table = written(tmp_path / "t.csv", ["x,group,label", *(f"{i / 8},g{i % 2},{i % 2}" for i in range(6))])
    assert "each class lies in one group" in hfm.refusal("annd", table)


def test_parts_with_a_year_are_no_classes(hfm, folder, tmp_path):
    for part in "train2017", "val2017":
        shutil.copytree(folder, tmp_path / part)
    assert "are parts of a data set" in hfm.refusal("annd", tmp_path)


def test_pictures_that_an_earlier_release_drew_are_no_images(hfm, folder, model, tmp_path):
    picture = (folder / "000.png").read_bytes()
    record = b'{"format": 1, "hfm": "0.2.0", "command": "inspect", "key": "0", "made_from": {}}'
    drawn = ["look/layer1-planes.png", "look/0.png.hfm-finds.png", "sweep/pictures/0.png"]
    files = dict.fromkeys(["look/mine.png", *drawn], picture)
    files |= {"look/hfm-output.json": record, "sweep/plan.json": b"{}", "sweep/cells/0.json": b"{}"}
    hfm("extract", write_folder(tmp_path / "images", files), "--model", model, "-o", tmp_path / "out")
    assert list(features_in(tmp_path / "out")) == ["look/mine.png"]


def test_the_altered_copies_of_an_export_are_one_group(hfm, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (12, 17, 17), dtype=np.uint8)
    files = {
        f"{i % 2}/{i}_png.rf.{turn:032x}.png": encoded(image.T if turn else image)
        for i, image in enumerate(images)
        for turn in range(2)
    }
    said = hfm("annd", write_folder(tmp_path / "export", files))["input"]["groups"]
    assert "24 points are in 12 groups" in said[-1]
