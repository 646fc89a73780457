import csv
import signal
import subprocess
import tarfile
import time

import numpy as np
import pytest
from PIL import Image


def naive_annd(x, y):
    """The closed form over a whole matrix of distances, with equal ones sharing their ranks."""
    x = x.reshape(len(x), -1).astype(np.float64)
    m = len(x)
    agreement = np.zeros(m)
    for point, label in zip(x, y, strict=True):
        _, tie, sizes = np.unique(((x - point) ** 2).sum(1), return_inverse=True, return_counts=True)
        agreement += np.repeat(np.bincount(tie, y == label) / sizes, sizes) / m
    k = np.arange(1, m + 1)
    chance = agreement.mean()
    area = ((m + 1) * (agreement / (k * (k + 1))).sum() - (chance + agreement[0]) / 2) / m
    return 2 * (1 - area) / (1 - chance)


def blobs(count, dimensions, classes=3, apart=0.5):
    random = np.random.default_rng(1)
    y = random.integers(classes, size=count)
    return random.normal(size=(count, dimensions)) + apart * random.normal(size=(classes, dimensions))[y], y


def saved(folder, x, y):
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    return folder / "x.npy", "--labels", folder / "y.npy"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("tables/iris.csv", 0.137773),
        ("tables/wine.csv", 0.489274),
        ("tables/breast-cancer.csv", 0.211240),
        ("tables/digits-no-header.csv", 0.057976),
        ("orl", 0.300760),
        ("coil-20", 0.106869),
        ("mnist/t10k-images-idx3-ubyte.gz", 0.099762),
        ("benchmark/objects/test.tar", 0.511942),
        ("benchmark/digits/test.tar", 0.850226),
        ("benchmark/faces/test.tar", 0.737749),
    ],
)
def test_known_values(hfm, data, source, expected):
    labels = {
        "coil-20": ["--label-pattern", r"obj(\d+)__"],
        "mnist": ["--labels", data / "mnist/t10k-labels-idx1-ubyte.gz"],
    }.get(source.split("/")[0], [])
    result = hfm("annd", data / source, *labels, "--exact")
    assert result["annd"] == pytest.approx(expected, abs=1e-6)
    assert result["low"] == result["annd"] == result["high"]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "u2", "i4", "i8", "f2", "f4", "f8"])
def test_arrays_of_any_type(hfm, tmp_path, dtype):
    x, y = blobs(150, 6)
    scale = {"?": 0.5, "u1": 20, "i1": 20}.get(dtype, 1000)
    x = (np.abs(x) if dtype[0] == "u" else x) * scale
    x = np.asfortranarray((x.round() if dtype == "?" else x).astype(dtype))
    assert hfm("annd", *saved(tmp_path, x, y))["annd"] == pytest.approx(naive_annd(x, y), abs=1e-9)


@pytest.mark.parametrize("shape", [(4, 6), (8, 3), (2, 4, 3), (3, 2, 4), (2, 3, 2, 2)])
def test_bytes_of_any_shape_keep_their_values(hfm, tmp_path, shape):
    x, y = blobs(60, 24)
    x = (x * 25 + 128).astype(np.uint8).reshape(60, *shape)
    assert hfm("annd", *saved(tmp_path, x, y))["annd"] == pytest.approx(naive_annd(x, y), abs=1e-9)


def test_wide_floats_with_offsets_standardized_and_by_cosine(hfm, tmp_path):
    x, y = blobs(260, 4000, apart=0.08)
    x[:, 0] += 1e6
    x[::2, 1] += 1e4
    x = x.astype(np.float32)
    source = saved(tmp_path, x.reshape(260, 10, 20, 20), y)
    x = x.astype(np.float64)
    assert hfm("annd", *source)["annd"] == pytest.approx(naive_annd(x, y), abs=1e-4)
    x = (x - x.mean(0)) / x.std(0)
    assert hfm("annd", *source, "--standardize")["annd"] == pytest.approx(naive_annd(x, y), abs=1e-4)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    found = hfm("annd", *source, "--standardize", "--metric", "cosine")["annd"]
    assert found == pytest.approx(naive_annd(x, y), abs=1e-4)


def test_the_default_is_bounded_and_the_same_on_any_ranks(hfm, tmp_path):
    x, y = blobs(11000, 4, classes=10, apart=2)
    source = saved(tmp_path, (x * 10).astype(np.int8), y)
    exact = hfm("annd", *source, "--exact")["annd"]
    result = hfm("annd", *source, "-o", tmp_path / "1")
    assert result["low"] < exact < result["high"] <= result["low"] + 0.001
    # Eight ranks work as two teams.
    for ranks in (3, 8):
        assert hfm("annd", *source, "-o", tmp_path / str(ranks), ranks=ranks)["annd"] == result["annd"]
        for name in ("cag.csv", "hardness.csv", "confusion.csv", "report.html"):
            assert (tmp_path / str(ranks) / name).read_bytes() == (tmp_path / "1" / name).read_bytes()


def test_a_stopped_run_resumes_on_other_ranks(hfm, tmp_path):
    x, y = blobs(24000, 2, classes=20)
    words = ("annd", *saved(tmp_path, x, y), "--tolerance", 0.01, "--threads", 1, "-o")
    with subprocess.Popen(hfm.command(*words, tmp_path / "out"), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("out/*/piece-0")):
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 75
    resumed = hfm.run(*words, tmp_path / "out", ranks=2)
    assert "resuming after" in resumed.stderr
    hfm(*words, tmp_path / "whole")
    files = [{path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("out", "whole")]
    assert files[0] == files[1]


@pytest.fixture
def pictures(tmp_path):
    """Dark and bright images, of which bright/9.png is dark, under labels that must stay text."""
    random = np.random.default_rng(1)
    for label, level in (("=dark<script>", 40), ("bright, é", 200)):
        (tmp_path / "images" / label).mkdir(parents=True)
        for number in range(10):
            pixels = random.normal(40 if number == 9 else level, 5, (16, 20)).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "images" / label / f"{number}.png")
    return tmp_path / "images"


def test_outputs_find_the_mislabelled_image(hfm, tmp_path, pictures):
    (pictures / "bright, é" / "3a.png").write_bytes(b"broken")
    out = tmp_path / "out"
    assert "unreadable" in hfm.refusal("annd", pictures)
    result = hfm("annd", pictures, "-o", out, "--max-unreadable", "10%")
    assert (result["images"], result["unreadable"], result["points"], result["classes"]) == (20, 1, 20, 2)
    hardness = rows(out / "hardness.csv")
    assert hardness[0]["id"] == "bright, é/9.png"
    assert hardness[0]["nearest_other_label"] == "'=dark<script>"
    assert np.mean([float(row["hardness"]) for row in hardness]) == pytest.approx(result["annd"], abs=1e-7)
    assert [float(row["accuracy"]) for row in rows(out / "cag.csv")][::19] == [0.5, 1]
    assert len(rows(out / "confusion.csv")) == 2
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert page.count("<img") == 20
    assert "--force" in hfm.refusal("annd", pictures, "-o", out, "--standardize")


def test_a_layer_and_its_extracted_features_agree(hfm, tmp_path, pictures):
    model = tmp_path / "model.hfm"
    hfm("train", pictures, "-o", model, "--preset", "bax2007", "--set", "views.count=40")
    values = []
    for layer in (1, 2):
        folder = tmp_path / f"features{layer}"
        hfm("extract", pictures, "--model", model, "--layer", layer, "-o", folder)
        features = np.concatenate([np.load(path) for path in sorted(folder.glob("features-*.npy"))])
        values.append(hfm("annd", pictures, "--model", model, "--layer", layer)["annd"])
        assert hfm("annd", folder)["annd"] == values[-1]
        labels = np.array([row["label"] for row in rows(folder / "index.csv")])
        assert values[-1] == pytest.approx(naive_annd(features, labels), abs=1e-9)
    assert hfm("annd", pictures, "--model", model)["annd"] == values[-1]
    index = rows(folder / "index.csv")
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "label"), *(row.values() for row in index[3:] + index[:3])])
    assert hfm("annd", folder, "--labels", tmp_path / "labels.csv")["annd"] == values[-1]


def test_a_list_of_paths_needs_no_header(hfm, tmp_path, pictures):
    for number, folder in enumerate(sorted(pictures.iterdir())):
        folder.rename(pictures / f"class{number}")
    (tmp_path / "list.txt").write_text("".join(f"{path}\n" for path in pictures.glob("*/*.png")))
    listed = hfm("annd", tmp_path / "list.txt", "--label-pattern", r"class(\d)/")
    assert listed["annd"] == hfm("annd", pictures)["annd"]


@pytest.mark.parametrize(
    "odd",
    [np.full((4, 4), 60000, np.uint16), np.full((5, 4), 9, np.uint16), np.full((4, 4, 3), (9, 0, 200), np.uint8)],
    ids=["brighter", "larger", "colour"],
)
def test_one_odd_image_counts_wherever_it_stands(hfm, tmp_path, odd):
    x, y = blobs(400, 16)
    for number, pixels in enumerate([odd, *(x[1:] * 100 + 500).astype(np.uint16).reshape(-1, 4, 4)]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    lines = [f"{number}.png,{label}\n" for number, label in enumerate(y)]
    results = []
    for order, ranks in ((lines, None), (lines[1:] + lines[:1], 2)):
        (tmp_path / "list.csv").write_text("path,label\n" + "".join(order))
        result = hfm("annd", tmp_path / "list.csv", ranks=ranks)
        results.append((result["dimensions"], result["annd"]))
    assert results[0] == results[1]


def test_an_updated_tar_file_reads_as_it_unpacks(hfm, tmp_path, pictures):
    dark, bright = sorted(pictures.iterdir())
    (dark / "hard.png").hardlink_to(dark / "1.png")
    (dark / "soft.png").symlink_to("2.png")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(pictures, "images")
    for name in ("1.png", "2.png"):
        (bright / name).replace(dark / name)
        (bright / name).write_bytes((dark / name).read_bytes())
        with tarfile.open(tmp_path / "a.tar", "a") as tar:
            tar.add(dark / name, f"images/{dark.name}/{name}")
    packed, unpacked = (hfm("annd", source) for source in (tmp_path / "a.tar", pictures))
    assert (packed["points"], packed["annd"]) == (22, unpacked["annd"])


def test_toy_sets_and_labels_from_another_file(hfm, tmp_path):
    toy = tmp_path / "toy.csv"
    hfm("synth", "toy", "spiral", "--classes", 3, "--points", 90, "-o", toy)
    table = np.loadtxt(toy, delimiter=",", skiprows=1)
    expected = pytest.approx(naive_annd(table[:, :2], table[:, 2]), abs=1e-9)
    assert hfm("annd", toy)["annd"] == expected
    np.savetxt(tmp_path / "x.txt", table[:, :2], delimiter="\t")
    np.savetxt(tmp_path / "y.txt", table[:, 2], fmt="%d")
    assert hfm("annd", tmp_path / "x.txt", "--labels", tmp_path / "y.txt")["annd"] == expected
    assert "2 classes" in hfm.refusal("synth", "toy", "gauss", "--classes", 3, "-o", tmp_path / "other.csv")


def test_refusals(hfm, tmp_path):
    x, y = blobs(20, 3)
    x[17, 1] = np.nan
    source = saved(tmp_path, x, y)
    assert "row 17, column 1" in hfm.refusal("annd", *source, ranks=2)
    assert "--labels" in hfm.refusal("annd", source[0])
    assert "--exact" in hfm.refusal("annd", *source, "--exact", "--sample", 5)
    assert "--model" in hfm.refusal("annd", *source, "--layer", 1)
    assert "cosine" in hfm.refusal("annd", *source, "--metric", "manhattan")
