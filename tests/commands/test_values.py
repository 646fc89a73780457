"""However the same pictures are scaled and stored, they give the same results, or a refusal with the cause."""

import gzip

import numpy as np
import pytest
from samples import encoded, features_in, rows_of, write_folder

SIZE = ["input.width=32", "input.height=32", "layer1.width=16", "layer1.height=16"]
LABELS = np.arange(30) % 3


def pictures(seed=0):
    """Crosses, discs and rings of 210 on 40."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-16:16, -16:16][:, None] + rng.uniform(-2, 2, (2, 30, 1, 1))
    radius = np.hypot(x, y)
    kinds = [(np.minimum(abs(x), abs(y)) < 3) & (radius < 13), radius < 10, (radius > 8) & (radius < 13)]
    masks = np.choose(LABELS[:, None, None], kinds)
    return np.clip(rng.normal(40 + 170 * masks, 8), 0, 255).round()


def as_array(folder, name, values, labels=LABELS):
    np.save(folder / f"{name}.npy", values)
    np.save(folder / f"{name}-labels.npy", labels)
    return [folder / f"{name}.npy", "--labels", folder / f"{name}-labels.npy"]


def as_files(folder, name, values, kind="TIFF"):
    members = {f"{LABELS[i]}/{i:02}.{kind.lower()}": encoded(each, kind) for i, each in enumerate(values)}
    return [write_folder(folder / name, members)]


@pytest.fixture
def model_of(hfm, tmp_path):
    """A model that is only good for showing how it reads."""

    def train(source, *settings, ranks=None):
        quick = ["layer1.profiles=random", "layer2.profiles=random", "head.kind=none", "views.count=30"]
        words = [f"--set={setting}" for setting in (*quick, *SIZE, *settings)]
        hfm("train", *source, "-o", tmp_path / "m.hfm", "--force", "--preset=bax2007", *words, ranks=ranks)
        return tmp_path / "m.hfm"

    return train


@pytest.fixture
def seen(hfm, tmp_path):
    """The intensities that a model sees, in the order of their ids' numbers, and why other images were left out."""

    def read(source, model):
        out = tmp_path / f"seen-{len(list(tmp_path.glob('seen-*')))}"
        counts = hfm("extract", source[0], "--model", model, "--layer=0", "--max-unreadable=1", "-o", out)
        rows = sorted(features_in(out).items(), key=lambda row: int(row[0].split("/")[-1].split(".")[0]))
        reasons = [row["reason"] for row in rows_of(out / "unreadable.csv")] if counts["unreadable"] else []
        return np.array([pixels[0] for _, pixels in rows], float), reasons

    return read


def assert_shows(pixels, original):
    """The same pictures, in most of the levels."""
    assert np.ptp(pixels) > 127
    assert np.corrcoef(pixels.ravel(), original.ravel())[0, 1] > 0.999


def random_scale(seed):
    """A deeper type, and a > 0 and b with which it holds a * x + b for every byte x."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(["u2", "i2", "i4", "u4", "i8", "f4", "f8", "f2"][seed % 8])
    if dtype.kind == "f":
        a = 10 ** rng.uniform(*{2: (-3, 1), 4: (-9, 9), 8: (-30, 30)}[dtype.itemsize])
        return dtype, a, a * rng.uniform(-1, 1) * {2: 300, 4: 1e5, 8: 1e11}[dtype.itemsize]
    least, most = max(np.iinfo(dtype).min, -(2**50)), min(np.iinfo(dtype).max, 2**50)
    a = int(np.exp(rng.uniform(0, np.log((most - least) / 256))))
    return dtype, a, int(rng.integers(least, most - 255 * a))


@pytest.mark.parametrize("seed", range(16))
def test_any_scale_and_offset_show_the_same_pictures(hfm, model_of, seen, tmp_path, seed):
    dtype, a, b = random_scale(seed)
    save = as_files if seed >= 8 and dtype in ("u2", "i4", "f4") else as_array
    train, test = (save(tmp_path, str(part), (a * pictures(part) + b).astype(dtype)) for part in (0, 1))
    pixels, reasons = seen(test, model_of(train))
    assert reasons == []
    assert_shows(pixels, pictures(1))
    expected = hfm("annd", *as_array(tmp_path, "bytes", pictures(1).astype("u1")))["annd"]
    assert hfm("annd", *test)["annd"] == pytest.approx(expected, abs=0.003)


def test_any_scale_and_offset_give_the_accuracy_of_bytes(hfm, data, tmp_path):
    def digits(name, start):
        with gzip.open(data / "mnist" / name) as file:
            return np.frombuffer(file.read(), np.uint8, offset=start)

    images = digits("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:700].astype(float)
    labels = digits("train-labels-idx1-ubyte.gz", 8)[:700]

    def accuracy(dtype, a, b):
        values = (a * images + b).astype(dtype)
        train = as_array(tmp_path, "train", values[:100], labels[:100])
        hfm("train", *train, "-o", tmp_path / "m.hfm", "--force", "--set=views.count=300")
        test = as_array(tmp_path, "test", values[100:], labels[100:])
        return hfm("classify", *test, "--model", tmp_path / "m.hfm")["accuracy"]

    expected = accuracy(np.uint8, 1, 0)
    assert expected > 0.6
    assert [accuracy(*random_scale(seed)) for seed in (0, 2, 5)] == pytest.approx([expected] * 3, abs=0.03)


STRAYS = {
    "one hot pixel": (np.s_[7, 0, 0], 65535),
    "a hot pixel in each frame": (np.s_[:, 5, 9], 41000),
    "a cosmic ray": (np.s_[7, 4:6, 4:7], 30000),
    "a dead column in each frame": (np.s_[:, :, 3], 65535),
    "no data in a corner": (np.s_[:, :9, :9], -9999),
    "no data in a wider type": (np.s_[:, :4], -99999),
    "a cold pixel": (np.s_[3, 8, 8], -20000),
}


@pytest.mark.parametrize(("place", "value"), STRAYS.values(), ids=STRAYS)
def test_stray_values_do_not_decide_the_mapping(model_of, seen, tmp_path, place, value):
    clean = pictures() // 2 + 100
    values = clean.copy()
    values[place] = value
    source = as_files(tmp_path, "frames", values.astype("u2" if value > 0 else "f4"))
    pixels, reasons = seen(source, model_of(source))
    assert reasons == []
    assert_shows(pixels[values == clean], clean[values == clean])


def test_small_bright_objects_are_not_clipped(model_of, seen, tmp_path):
    values = np.random.default_rng(0).normal(500, 5, (30, 32, 32))
    values[:, 9:12, 9:12] += 700 * (1 + LABELS[:, None, None])
    source = as_array(tmp_path, "spots", values.astype("u2"))
    assert_shows(seen(source, model_of(source))[0], values)


@pytest.mark.parametrize("bright", [np.s_[1::2], np.s_[1001:1002]])
@pytest.mark.parametrize(("dtype", "dim", "light"), [("u2", 1, 200), ("u1", 0.02, 1), ("f4", 1e-3, 1)])
def test_a_bright_class_is_not_missed(model_of, seen, tmp_path, bright, dtype, dim, light):
    labels = np.zeros(1200, int)
    labels[bright] = 1
    values = (np.tile(pictures(), (40, 1, 1)) * np.where(labels, light, dim)[:, None, None]).astype(dtype)
    source = as_array(tmp_path, "rows", values, labels)
    pixels, reasons = seen(source, model_of(source, ranks=2))
    assert reasons == []
    assert_shows(pixels[bright], values[bright])


@pytest.mark.parametrize(
    ("trained", "met", "fault"),
    [
        (("f4", 1 / 255, 0), ("f4", 1, 0), "saturated"),
        (("f4", 1, 0), ("f4", 1 / 255, 0), "flattened"),
        (("f4", 1 / 255, 0), ("f4", 1 / 58, -2), "saturated"),
        (("u2", 16, 0), ("u2", 257, 0), "saturated"),
        (("u2", 257, 0), ("u2", 16, 0), "flattened"),
        (("u2", 1, 30000), ("u2", 1, 20000), "saturated"),
        (("u1", 1, 0), ("u2", 16, 0), "flattened"),
        (("u1", 1, 0), ("f4", 1 / 128, -1), "cut off"),
        (("u1", 1 / 16, 0), ("u1", 1, 0), "saturated"),
    ],
)
def test_images_on_another_scale_are_never_read_in_silence(hfm, model_of, seen, tmp_path, trained, met, fault):
    usual, other = ((a * pictures() + b).astype(dtype) for dtype, a, b in (trained, met))
    model = model_of(as_files(tmp_path, "usual", usual))
    words = ["--model", model, "-o", tmp_path / "out"]
    assert f"would be {fault}" in hfm.refusal("extract", *as_files(tmp_path, "other", other), *words)
    pixels, reasons = seen(as_files(tmp_path, "mixed", [*usual[:29], other[29]]), model)
    assert (len(pixels), len(reasons)) == (29, 1)


def test_empty_frames_and_eight_bit_exports_are_read(model_of, seen, tmp_path):
    model = model_of(as_files(tmp_path, "camera", (16 * pictures()).astype("u2")))
    empty = np.random.default_rng(0).normal(640, 10, (32, 32)).astype("u2")
    pixels, reasons = seen(as_files(tmp_path, "others", [pictures()[0].astype("u1"), empty, 0 * empty]), model)
    assert reasons == []
    np.testing.assert_equal(pixels[0], pictures()[0])


@pytest.mark.parametrize(
    ("settings", "black", "white"),
    [
        ([], 0, 4095),
        (["input.range=2000"], 0, 2000),
        (["input.gain=2", "input.black=0.125"], 4095 / 8, 4095 * 5 / 8),
        (["input.low=-1000", "input.high=1000"], -1000, 1000),
    ],
)
def test_settings_give_the_mapping_and_commands_print_it(hfm, model_of, seen, tmp_path, settings, black, white):
    values = 16 * pictures()
    source = as_files(tmp_path, "camera", values.astype("u2"))
    model = model_of(source, *settings)
    pixels, reasons = seen(source, model)
    assert reasons == []
    np.testing.assert_allclose(pixels, np.clip((values - black) / (white - black) * 255, 0, 255), atol=0.51)
    [line] = hfm("extract", *source, "--model", model, "-o", tmp_path / "out")["input"]["values"]
    assert f"{black:.7g} is black and {white:.7g} is white" in line


def test_contradictory_settings_are_refused(hfm, tmp_path):
    words = ["train", *as_array(tmp_path, "x", pictures()), "-o", tmp_path / "m.hfm", "--set=input.high=9"]
    assert "must be below" in hfm.refusal(*words, "--set=input.low=9")
    assert "only one kind" in hfm.refusal(*words, "--set=input.range=9")


def test_alpha_that_is_zero_everywhere_hides_nothing(hfm, tmp_path):
    grey = pictures().astype("u1")
    hidden = as_files(tmp_path, "hidden", np.stack([grey, grey, grey, 0 * grey], -1), "PNG")
    assert hfm("annd", *hidden)["annd"] == hfm("annd", *as_files(tmp_path, "plain", grey, "PNG"))["annd"]
