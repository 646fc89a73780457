"""hfm annd beside exact neighbours from FAISS, and its memory and scaling."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.archives import torch_extract
from benchmarks.classifying import labelled_pixels
from benchmarks.harness import Bench

PEER_NEIGHBOURS = 2048  # About what a bound of ±0.001 needs.


def faiss_annd(points_file: str, labels_file: str) -> dict[str, Any]:
    import faiss

    start = time.perf_counter()
    points, labels = np.load(points_file).astype(np.float32, copy=False), np.load(labels_file)
    count = len(points)
    ranked = min(count, PEER_NEIGHBOURS)
    _, nearest = faiss.knn(points, points, ranked)
    agreement = np.mean(labels[nearest] == labels[:, None], axis=0)
    chance = np.sum(np.square(np.bincount(labels) / count))
    ranks = np.arange(1, ranked + 1)
    unseen = (chance * count - agreement.sum()) / (ranked + 1)
    curve_sum = (count + 1) * np.sum(agreement / (ranks * (ranks + 1))) + unseen
    area = (curve_sum - (chance + agreement[0]) / 2) / count
    return {"annd": float(2 * (1 - area) / (1 - chance)), "seconds": time.perf_counter() - start}


def clusters(folder: Path, count: int, dimensions: int, dtype: str) -> tuple[Path, str, Path]:
    """Saves ten overlapping Gaussians, and returns them as arguments for hfm."""
    random = np.random.default_rng(1)
    labels = random.integers(10, size=count)
    centres = random.normal(scale=1.2 * dimensions**-0.33, size=(10, dimensions)).astype(np.float32)
    files = folder / "points.npy", folder / "labels.npy"
    points = np.lib.format.open_memmap(files[0], "w+", dtype, (count, dimensions))  # type: ignore[no-untyped-call,unused-ignore]
    for first in range(0, count, 4096):
        means = centres[labels[first : first + 4096]]
        values = means + random.standard_normal(means.shape, dtype=np.float32)
        points[first : first + 4096] = np.clip(40 * values + 128, 0, 255) if dtype == "uint8" else values
    points.flush()
    np.save(files[1], labels)
    return files[0], "--labels", files[1]


def against_faiss(bench: Bench) -> None:
    for count, dimensions, dtype, target in (
        (2000, 100, "float32", 2.0),
        (20000, 512, "float32", 2.0),
        (20000, 4096, "uint8", 4.0),
    ):
        source = clusters(bench.work, count, dimensions, dtype)
        ours = bench.hfm("annd", *source, repeats=2)
        theirs = bench.peer(faiss_annd, source[0], source[2])
        if abs(ours.json["annd"] - theirs.json["annd"]) > 0.002:
            raise RuntimeError(f"hfm gives {ours.json['annd']}, but FAISS {theirs.json['annd']}")
        name = f"annd, {count:,} x {dimensions:,} {dtype}"
        bench.compare(name, ours.seconds, theirs.json["seconds"], "FAISS", None if bench.avx2 else target)


def with_a_model(bench: Bench) -> None:
    """The peer is PyTorch for the features, and then FAISS, each by its own clock."""
    objects = bench.data / "benchmark/objects/train.tar"
    model, views = bench.work / "model.hfm", bench.work / "views.tar"
    images, labels, features = (bench.work / f"{name}.npy" for name in ("images", "labels", "features"))
    bench.hfm("train", objects, "--preset=bax2007", "--set=head.kind=none", "-o", model)
    for count in 200, 3000:
        bench.hfm("synth", "views", objects, "--preset=bax2007", "--count", count, "-o", views)
        pixels, names = labelled_pixels(views)
        np.save(images, pixels)
        np.save(labels, np.unique(names, return_inverse=True)[1])
        ours = bench.hfm("annd", images, "--labels", labels, "--model", model, repeats=2).seconds
        theirs = bench.peer(torch_extract, model, images, features), bench.peer(faiss_annd, features, labels)
        seconds = sum(each.json["seconds"] for each in theirs)
        bench.compare(f"annd --model, {count:,} images", ours, seconds, "PyTorch and FAISS", 2)


def at_scale(bench: Bench) -> None:
    mnist = bench.data / "mnist"
    digits = mnist / "train-images-idx3-ubyte.gz", "--labels", mnist / "train-labels-idx1-ubyte.gz"
    one, two = (bench.hfm("annd", *digits, threads=1, ranks=ranks) for ranks in (1, 2))
    bench.figure("annd, 60,000 MNIST images, one thread", one.seconds, "s")
    bench.figure("annd, 60,000 MNIST images, memory", one.megabytes, "MB", most=1500)
    bench.figure("annd, two ranks of one thread against one", one.seconds / two.seconds, "times", least=1.8)

    million = bench.hfm("annd", *clusters(bench.work, 1_000_000, 128, "float32"), "--sample", 10000)
    bench.figure("annd --sample 10000, 1,000,000 x 128 float32", million.seconds, "s")

    source = clusters(bench.work, 500_000, 1000, "float32")
    shared = bench.hfm("annd", *source, "--sample", 200, threads=1, ranks=4)
    share = 100 * shared.megabytes * 1e6 / source[0].stat().st_size
    bench.figure("annd, largest of four ranks on a 2 GB array", share, "% of it", most=60)
    source[0].unlink()


def run(bench: Bench) -> None:
    against_faiss(bench)
    with_a_model(bench)
    at_scale(bench)
