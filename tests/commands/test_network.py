"""Training, extracting and classifying, as a new user meets them."""

import json
import math
import os
import re
import tomllib

import numpy as np
import pytest
from PIL import Image
from samples import bytes_in, encoded, features_in, write_folder


def blobs(count, height, width, seed):
    """Smooth pictures with edges."""
    coarse = np.random.default_rng(seed).integers(0, 256, (count, height // 6, width // 6), dtype=np.uint8)
    return np.array([np.array(Image.fromarray(each).resize((width, height), Image.BICUBIC)) for each in coarse])


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    members = {f"{'abc'[i % 3]}/{i}.png": encoded(image) for i, image in enumerate(blobs(150, 64, 64, 1))}
    return write_folder(tmp_path_factory.mktemp("pictures"), members)


@pytest.fixture(scope="module")
def model(hfm, pictures, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.hfm"
    hfm("train", pictures, "--preset", "bax2007", "--set", "views.count=150", "-o", path)
    return path


def in_doubles(planes, profiles, layer, shape):
    """One layer, by the formulas."""
    side = profiles.shape[-1]
    padded = np.pad(planes, [(0, 0), (side // 2, side // 2), (side // 2, side // 2)])
    height, width = planes.shape[1:]
    simple = sum(
        np.tensordot(profiles[:, :, y, x], padded[:, y : y + height, x : x + width], 1)
        for y, x in np.ndindex(side, side)
    )
    fires = (simple >= layer["gamma"] * simple.max(0) + (1 - layer["gamma"]) * layer["theta"]) & (simple.max(0) > 0)
    sigma, gauss = layer["sigma"], []
    for inputs, outputs in zip((height, width), shape, strict=True):
        apart = np.abs(np.subtract.outer(np.arange(outputs) * inputs / outputs, np.arange(inputs)))
        gauss.append(np.where(apart < 3 * sigma - 0.5 + 1e-9, np.exp(-0.5 * (apart / sigma) ** 2), 0))
    return np.tanh(np.einsum("ay,pyx,bx->pab", gauss[0], fires, gauss[1], optimize=True) / sigma / math.tau**0.5)


@pytest.mark.parametrize("changes", [[], ["layer1.width=15", "layer1.height=21", "layer2.sigma=1.2"]])
def test_features_follow_the_formulas_from_the_stored_profiles(hfm, pictures, tmp_path, changes):
    settings = [f"--set={change}" for change in ["head.kind=none", *changes]]
    hfm("train", pictures, "--preset", "bax2007", *settings, "-o", tmp_path / "m.hfm")
    stored = np.load(tmp_path / "m.hfm")
    layers = json.loads(stored["model.json"])["settings"]
    images = blobs(12, 64, 64, 2)
    np.save(tmp_path / "images.npy", images)
    expected = images[:, None] / 255
    for number in (1, 2):
        out = tmp_path / f"layer{number}"
        hfm("extract", tmp_path / "images.npy", "--model", tmp_path / "m.hfm", "--layer", number, "-o", out)
        found = np.array(list(features_in(out).values())) * json.loads((out / "manifest.json").read_text())["scale"]
        profiles = stored[f"layer{number}/profiles"].astype(float)
        expected = np.array(
            [in_doubles(each, profiles, layers[f"layer{number}"], found.shape[2:]) for each in expected]
        )
        assert expected.mean() > 0.02
        assert np.abs(found - expected).mean() < 0.003


def test_the_bytes_depend_on_neither_ranks_nor_threads_nor_instructions(hfm, pictures, model, tmp_path):
    ways = [
        (None, ["--threads=1"], ""),
        (None, ["--threads=2", "--parallel=planes"], ""),
        (None, ["--threads=2", "--parallel=images"], "avx512"),
        (2, ["--threads=2", "--parallel=planes"], "avx2"),
        (3, ["--threads=1"], "portable"),
    ]
    written = []
    for number, (ranks, options, isa) in enumerate(ways):
        out = tmp_path / str(number)
        for command, name in (("extract", "features"), ("classify", "predictions.csv")):
            hfm(command, pictures, "--model", model, "-o", out / name, *options, ranks=ranks, env={"HFM_ISA": isa})
        written.append(bytes_in(out))
    assert len(written[0]) >= 8
    assert all(each == written[0] for each in written)


@pytest.mark.parametrize("ranks", [None, 2])
def test_bad_input_gets_one_line_and_leaves_nothing(hfm, pictures, model, tmp_path, ranks):
    (tmp_path / "empty").mkdir()
    (tmp_path / "damaged.hfm").write_bytes(model.read_bytes()[:5000])
    one_class = write_folder(tmp_path / "one", {f"a/{i}.png": encoded(x) for i, x in enumerate(blobs(3, 64, 64, 3))})
    before = set(tmp_path.rglob("*"))
    for words, cause in [
        (["train", tmp_path / "nowhere"], "nowhere"),
        (["extract", tmp_path / "empty", "--model", model], "empty"),
        (["train", one_class], "class"),
        (["train", pictures, "--set", "layer1.size=4"], "odd size"),
        (["train", pictures, "--set", "layer1.plane=4"], "did you mean 'layer1.planes'"),
        (["classify", pictures, "--model", tmp_path / "damaged.hfm"], "damaged.hfm"),
        (["extract", pictures, "--model", model, "--layer", 3], "--layer"),
    ]:
        assert cause in hfm.refusal(*words, "-o", tmp_path / "out", ranks=ranks)
        assert set(tmp_path.rglob("*")) == before


def test_wrong_usage_suggests_the_nearest(hfm):
    assert "'train'" in hfm.refusal("trian")
    assert "'--preset'" in hfm.refusal("config", "--presett", "hmax")
    assert "--model" in hfm.refusal("classify", ".")
    assert "whole number" in hfm.refusal("config", "--threads", "1.5")
    assert "HFM_ISA" in hfm.refusal("doctor", env={"HFM_ISA": "sse"})


@pytest.mark.parametrize("preset", ["default", "bax2007", "hmax"])
def test_printed_settings_read_back_over_any_preset(hfm, tmp_path, preset):
    printed = hfm.run("config", "--preset", preset).stdout
    assert tomllib.loads(printed) == {k: v for k, v in hfm("config", "--preset", preset).items() if k != "seconds"}
    (tmp_path / "settings.toml").write_bytes(b"\xef\xbb\xbf" + printed.replace("\n", "\r\n").encode())
    assert hfm.run("config", "--preset", "bax2007", "--config", tmp_path / "settings.toml").stdout == printed
    assert hfm("config", "--config", tmp_path / "settings.toml", "--set", "layer1.planes=3")["layer1"]["planes"] == 3


def test_inspect_draws_profiles_and_planes(hfm, pictures, model, tmp_path):
    reply = hfm("inspect", model, pictures / "a/0.png", "-o", tmp_path)
    assert reply["layers"] == [[6, 32, 32], [32, 32, 32]]
    for name in ["input", "layer1-profiles", "layer2-profiles", "layer1-planes", "layer2-planes"]:
        assert np.array(Image.open(tmp_path / f"{name}.png")).std() > 10


def test_a_rank_bound_to_one_core_gets_the_cores_for_its_threads(hfm):
    alone = hfm("doctor")["binding"][0]["cores"]
    assert hfm("doctor", ranks=1)["binding"][0]["cores"] == alone
    bound = hfm("doctor", "--threads", 2, ranks=1, env={"OMPI_MCA_hwloc_base_binding_policy": "core"})
    assert bound["binding"][0]["cores"] == alone


def test_the_demo_beats_plain_pixels(hfm, tmp_path):
    done = hfm.run("demo", cwd=tmp_path)
    ours, pixels = map(float, re.search(r"clutter: ([\d.]+)% \(plain pixels: ([\d.]+)%", done.stdout).groups())
    assert ours > 75 > 55 > pixels
    assert "Average precision" in (tmp_path / "hfm-demo/report.html").read_text()
    demo = tmp_path / "hfm-demo"
    drawn = hfm("inspect", demo / "paperclips-detector.hfm", demo / "scene.png", "-o", tmp_path / "planes")["pictures"]
    assert {"responses.png", "finds.png"} <= set(drawn)


@pytest.mark.parametrize(("domain", "least"), [("objects", 0.93), ("faces", 0.76)])
def test_the_thesis_network_reaches_its_accuracy(hfm, data, tmp_path, domain, least):
    folder = data / "benchmark" / domain
    hfm("train", folder / "train.tar", "--preset", "bax2007", "--set", "layer2.sigma=1.2", "-o", tmp_path / "m.hfm")
    assert hfm("classify", folder / "test.tar", "--model", tmp_path / "m.hfm")["accuracy"] >= least


def test_no_output_replaces_an_input_or_another_output(hfm, pictures, model, tmp_path):
    listed = f"path\n{pictures}/a/0.png\n"
    (tmp_path / "index.csv").write_text(listed)
    for command, output in (("extract", tmp_path), ("classify", tmp_path / "index.csv")):
        assert "is an input" in hfm.refusal(command, tmp_path / "index.csv", "--model", model, "-o", output, "--force")
    assert (tmp_path / "index.csv").read_text() == listed
    both = ["-o", tmp_path / "x.csv", "--confusion", tmp_path / "x.csv"]
    assert "both name" in hfm.refusal("classify", pictures, "--model", model, *both)


def test_a_resumed_run_tries_unreadable_images_again(hfm, model, tmp_path):
    members = {f"{i}.png": encoded(image) for i, image in enumerate(blobs(70, 64, 64, 4))}
    source = write_folder(tmp_path / "source", members)
    broken, stamp = source / "3.png", (source / "3.png").stat().st_mtime_ns
    words = ["classify", source, "--model", model, "-o", tmp_path / "p.csv"]
    broken.write_bytes(bytes(len(members["3.png"])))
    os.utime(broken, ns=(stamp, stamp))
    assert "3.png" in hfm.refusal(*words)
    assert (tmp_path / "p.csv.pieces/piece-0").exists()
    broken.write_bytes(members["3.png"])
    os.utime(broken, ns=(stamp, stamp))
    assert hfm(*words)["images"] == 70


def test_a_file_cannot_both_drop_a_layer_and_set_it(hfm, tmp_path):
    (tmp_path / "s.toml").write_text(hfm.run("config").stdout.replace("layers = 2", "layers = 1"))
    assert "network.layers is 1" in hfm.refusal("config", "--config", tmp_path / "s.toml")


def test_ranks_on_one_node_divide_its_memory(hfm):
    alone, shared = (float(hfm("doctor", ranks=ranks)["binding"][0]["memory"].split()[0]) for ranks in (None, 2))
    assert shared == pytest.approx(alone / 2, abs=0.1)
