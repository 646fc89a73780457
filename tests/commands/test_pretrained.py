"""Pretrained networks in ONNX: what they compute, and every command that takes one."""

import json
import os
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import bytes_in, encoded, noise, rows_of, write_folder, write_tar
from sweeps import rows
from test_resuming import await_a_piece, pieces_in

onnx = pytest.importorskip("onnx")
from networks import naive_planes, pillow_input, save, tensor, write_network  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
SIZES = [(36, 36), (20, 31), (150, 97), (61, 200), (1, 1), (3, 90)]


def settings(**values):
    return [f"--set=pretrained.{key}={value}" for key, value in values.items()]


def embeddings(folder):
    return np.concatenate([np.load(path) for path in sorted(folder.glob("features-*.npy"))])[:, 0, 0]


def tinted(count, seed=0):
    """Noise whose class is its strongest colour."""
    images = {}
    for number in range(count):
        pixels = noise(40, 48, 3, seed=seed + number) // 2
        pixels[..., number % 3] += 60
        images[f"{'rgb'[number % 3]}/{number:04}.png"] = encoded(pixels)
    return images


@pytest.fixture(scope="module")
def network(networks):
    return networks / "resnet18.a1_in1k.onnx"


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    images = {f"{i}.png": encoded(noise(*size, *[3][: i % 4], seed=i)) for i, size in enumerate(SIZES)}
    return write_folder(tmp_path_factory.mktemp("pictures"), images)


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("colours"), tinted(30))


@pytest.mark.parametrize(
    ("changes", "prepare", "read"),
    [
        ({}, pillow_input, np.ravel),
        ({"fit": "stretch", "crop": 1}, lambda image: pillow_input(image, 1, stretch=True), np.ravel),
        ({"interpolation": "bilinear"}, lambda image: pillow_input(image, resample=Image.BILINEAR), np.ravel),
        ({"channels": "bgr"}, lambda image: pillow_input(image)[..., ::-1], np.ravel),
        ({"output": "planes", "pooling": "none"}, pillow_input, np.ravel),
        ({"output": "planes", "pooling": "mean"}, pillow_input, lambda planes: planes.mean((1, 2))),
        ({"output": "tokens", "pooling": "mean"}, pillow_input, lambda planes: planes.mean((1, 2))),
        ({"output": "tokens", "pooling": "first"}, pillow_input, lambda planes: planes[:, 0, 0]),
    ],
)
def test_embeddings_are_those_of_pillow_and_numpy(hfm, network, pictures, tmp_path, changes, prepare, read):
    hfm("extract", pictures, "--network", network, "-o", tmp_path, *settings(precision="float32", **changes))
    expected = [read(naive_planes(prepare(Image.open(path)))) for path in sorted(pictures.iterdir())]
    # One level of one pixel is about 0.02 here, and the features are about 5.
    np.testing.assert_allclose(embeddings(tmp_path), expected, atol=0.15)
    assert json.loads((tmp_path / "manifest.json").read_text())["precision"] == "float32"


def test_what_a_file_does_not_record_is_asked_for(hfm, network, pictures, tmp_path):
    bare = write_network(tmp_path / "bare.onnx", recorded=None, side="open", planes_last=True)
    words = ["extract", pictures, "--network", bare, "-o", tmp_path / "bare"]
    line = hfm.refusal(*words)
    assert all(f"pretrained.{key}" in line for key in ("width", "height", "mean", "std", "output")), line
    words += settings(width=32, height=32, mean="0.5,0.4,0.3", std="0.2,0.25,0.3", crop=0.875)
    assert "1×64×12, so set pretrained.pooling" in hfm.refusal(*words, *settings(output="tokens"))
    assert "above 0" in hfm.refusal(*words, *settings(output="vector", std=0))
    hfm(*words, *settings(output="vector"))
    hfm("extract", pictures, "--network", network, "-o", tmp_path / "recorded", *settings(precision="float32"))
    expected = embeddings(tmp_path / "recorded")
    assert np.linalg.norm(embeddings(tmp_path / "bare") - expected) < 0.02 * np.linalg.norm(expected)


def test_each_unusable_network_gets_one_line(hfm, network, pictures, tmp_path):
    whole = network.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    write_folder(tmp_path, {"cut": whole[:middle], "flipped": flipped, "empty": b"", "page": b"<html>Not found</html>"})

    def single(name, operator, shape, kind=onnx.TensorProto.FLOAT):
        node = onnx.helper.make_node(operator, ["x"], ["y"])
        save(tmp_path / name, [node], [tensor("x", shape, kind)], [tensor("y", shape, kind)])

    single("text", "Identity", ["n", 128], onnx.TensorProto.INT64)
    single("novel", "NoSuchOperator", [1, 3, 8, 8])
    single("infinite", "Log", [1, 3, 8, 8])
    onnx.save(onnx.load(str(network)), str(tmp_path / "split"), save_as_external_data=True, location="weights")
    causes = dict.fromkeys(["cut", "flipped", "empty", "page"], "damaged")
    causes |= {"text": "not a network for images", "novel": "NoSuchOperator", "split": "another file"}
    causes |= {"resnet18.a1_in1k": "python -m hfm.export"}
    words = ["extract", pictures, "-o", tmp_path / "out", *settings(mean=0.5, std=1, pooling="none"), "--network"]
    for name, cause in causes.items():
        line = hfm.refusal(*words, tmp_path / name, ranks=2 if name == "cut" else None)
        assert str(tmp_path / name) in line
        assert cause in line
    assert "NaN" in hfm.refusal(*words, tmp_path / "infinite")


def test_options_that_do_not_go_with_a_network_are_refused(hfm, network, colours, tmp_path):
    train = ["train", colours, "--network", network, "-o", tmp_path / "model.hfm"]
    assert "detector" in hfm.refusal(*train, "--detector")
    assert "no effect" in hfm.refusal(*train, "--set=input.width=64")
    assert "takes only 32" in hfm.refusal(*train, "--set=pretrained.width=64")
    assert "--model" in hfm.refusal("annd", colours, "--network", network, "--model", "any.hfm")
    assert "--model or --network" in hfm.refusal("extract", colours, "-o", tmp_path / "features")
    before = network.read_bytes()
    hfm.refusal("train", colours, "--network", network, "-o", network, "--force")
    assert network.read_bytes() == before


def test_a_model_holds_its_network_and_needs_the_runtime_only_to_run_it(hfm, network, colours, tmp_path):
    copy = shutil.copy(network, tmp_path / "copy.onnx")
    models = [tmp_path / f"{ranks}.hfm" for ranks in (1, 3)]
    for ranks, model in zip((None, 3), models, strict=True):
        assert hfm("train", colours, "--network", copy, "-o", model, ranks=ranks)["estimated_accuracy"] == 1
    assert models[0].read_bytes() == models[1].read_bytes()
    copy.unlink()
    unseen = write_folder(tmp_path / "unseen", tinted(12, seed=100))
    assert hfm("classify", unseen, "--model", models[0], ranks=2)["accuracy"] == 1

    without = {"env": {"HFM_OPENVINO": str(tmp_path)}}
    assert "copy, from 32×32 pixels to 768 features" in str(hfm("inspect", models[0], **without)["input"])
    for words in (["classify", unseen, "--model", models[0]], ["annd", unseen, "--network", network]):
        assert "quickstart.sh --with-pretrained" in hfm.refusal(*words, **without)


def test_the_runtime_is_loaded_only_for_a_network(hfm, network, colours):
    def loads_it(*words):
        return "openvino" in hfm.run("annd", colours, *words, env={"LD_DEBUG": "files"}).stderr

    assert loads_it("--network", network)
    assert not loads_it()


def test_training_leaves_out_unreadable_images_and_holds_copies_out_together(hfm, network, tmp_path):
    """The labels are random, so only an image's near copy could give its label away."""
    images = {"a/damaged.png": b"no image"}
    for number in range(40):
        image = Image.fromarray(noise(8, 8, 3, seed=number)).resize((64, 64), Image.BICUBIC)
        for kind in ("PNG", "JPEG"):
            images[f"{'ab'[number % 2]}/{number}.{kind.lower()}"] = encoded(np.asarray(image), kind, quality=95)
    source = write_folder(tmp_path / "images", images)
    reply = hfm("train", source, "--network", network, "-o", tmp_path / "model.hfm", "--max-unreadable=5%")
    assert (reply["images"], reply["unreadable"]) == (80, 1)
    assert reply["estimated_accuracy"] < 0.8


def test_a_poor_estimate_on_photographs_mentions_networks(hfm, colours, tmp_path):
    images = {f"{'abcd'[i % 4]}/{i}.png": encoded(noise(40, 40, 3, seed=i)) for i in range(40)}
    quickly = ["--preset=quick", "--set=views.count=200", "--set=learn.rounds=3", "-o", tmp_path / "m.hfm", "--force"]
    assert "--network" in hfm.run("train", write_folder(tmp_path / "noise", images), *quickly).stdout
    assert "Estimated accuracy: 100" in (good := hfm.run("train", colours, *quickly, "--set=network.layers=0").stdout)
    assert "--network" not in good


def test_annd_is_that_of_the_extracted_features(hfm, network, tmp_path):
    images = {f"{'ab'[i % 2]}/{i}.png": encoded(noise(40, 40, 3, seed=i)) for i in range(40)}
    source = write_folder(tmp_path / "images", images)
    hfm("extract", source, "--network", network, "-o", tmp_path / "features")
    direct = hfm("annd", source, "--network", network, "--exact", "-o", tmp_path / "report", ranks=2)
    assert direct["dimensions"] == 768
    assert direct["annd"] == hfm("annd", tmp_path / "features", "--exact")["annd"]


def test_audit_finds_a_wrong_label(hfm, network, tmp_path):
    images = tinted(1600)  # More than the audit's sample, whose embeddings it uses again.
    images["g/wrong.png"] = images.pop("r/0000.png")
    images["b/damaged.png"] = b"no image"
    hfm(
        "audit",
        write_folder(tmp_path / "images", images),
        "--network",
        network,
        "-o",
        tmp_path / "audit",
        *settings(output="planes", pooling="mean"),
        ranks=2,
    )
    flagged = [row for row in rows_of(tmp_path / "audit/labels.csv") if row["flagged"] == "1"]
    assert [(row["id"], row["suggested"]) for row in flagged] == [("g/wrong.png", "r")]


def test_similar_searches_images_and_their_extracted_features_alike(hfm, network, colours, tmp_path):
    queries = write_folder(tmp_path / "queries", tinted(3, seed=100))
    hfm("extract", colours, "--network", network, "-o", tmp_path / "features")
    direct, stored = (
        hfm("similar", queries, "--in", collection, "--network", network, "--top=1")["neighbours"]
        for collection in (colours, tmp_path / "features")
    )
    assert direct == stored
    assert [row["other_label"] for row in direct] == [row["id"][0] for row in direct] == ["b", "g", "r"]


def test_a_killed_extract_goes_on_with_other_ranks_but_not_another_precision(hfm, network, tmp_path):
    distinct = [encoded(noise(96, 96, 3, seed=seed), "JPEG") for seed in range(61)]
    source = write_tar(tmp_path / "images.tar", {f"{i:04}.jpg": distinct[i % 61] for i in range(3000)})
    words = ["extract", source, "--network", network, "--threads=1", "-o"]
    hfm(*words, tmp_path / "whole", "--threads=2")
    folder = tmp_path / "resumed"
    with subprocess.Popen(hfm.command(*words, folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        await_a_piece(job, folder, known=2)
        job.send_signal(signal.SIGKILL)
    assert pieces_in(folder)
    assert not (folder / "manifest.json").exists()
    if json.loads((tmp_path / "whole/manifest.json").read_text())["precision"] == "bfloat16":
        assert "another precision" in hfm.refusal(*words, folder, *settings(precision="float32"))
    hfm(*words, folder, ranks=3)
    assert len(rows_of(folder / "index.csv")) == 3000
    assert bytes_in(folder) == bytes_in(tmp_path / "whole")


def test_a_sweep_sets_networks_beside_the_hfm(hfm, network, colours, tmp_path):
    job = tmp_path / "job.toml"
    job.write_text(f"""task = "classify"
        repeats = 2
        data.source = "{colours}"
        split = {{ kind = "random", train_per_class = 4 }}
        [[cases]]
        name = "plain"
        sweep."data.network" = ["hfm", "{network}"]
        [[cases]]
        name = "noisy"
        data.network = "{network}"
        test_views = {{ count = 45, noise = 10 }}""")
    hfm("run", job, "-o", tmp_path / "out", ranks=2)
    found = [row for row in rows(tmp_path / "out/results.csv") if row["data.network"] != "hfm"]
    assert sorted(row["images"] for row in found) == ["18", "18", "45", "45"]
    assert min(float(row["accuracy"]) for row in found) > 0.8


TIMM_EMBEDDINGS = """
import sys, numpy, timm, torch
from pathlib import Path
from PIL import Image
model = timm.create_model(sys.argv[1], pretrained=True, num_classes=0).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
images = [prepare(Image.open(path).convert("RGB")) for path in sorted(Path("images").iterdir())]
numpy.save("timm.npy", model(torch.stack(images)).detach())
"""


@pytest.mark.usefixtures("networks")
def test_an_exported_network_agrees_with_timm(hfm, data, tmp_path):
    if not (python := os.environ.get("HFM_TIMM_PYTHON")):
        pytest.skip("HFM_TIMM_PYTHON does not name a Python with timm and onnx")
    with tarfile.open(data / "field/caltech/train.tar") as tar:
        files = [member for member in tar if member.isfile()][::150]
        write_folder(tmp_path / "images", {f"{i}.jpg": tar.extractfile(file).read() for i, file in enumerate(files)})
    name = "resnet18.a1_in1k"
    subprocess.run([python, ROOT / "src/python/hfm/export.py", name], cwd=tmp_path, check=True)
    subprocess.run([python, "-c", TIMM_EMBEDDINGS, name], cwd=tmp_path, check=True)
    hfm("extract", "images", "--network", f"{name}.onnx", "-o", "features", cwd=tmp_path)
    ours, theirs = embeddings(tmp_path / "features"), np.load(tmp_path / "timm.npy")
    cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    assert cosines.min() >= 0.995
