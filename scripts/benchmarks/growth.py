"""How the cost of `train` grows with the classes and with the pixels."""

import numpy as np

from benchmarks.harness import Bench


def seconds_for_classes(bench: Bench, classes: int) -> float:
    """Each class is a random pattern of blocks, seen three times with noise."""
    random = np.random.default_rng(1)
    patterns = random.integers(2, size=(classes, 6, 6), dtype=np.uint8).repeat(5, 1).repeat(5, 2).repeat(3, 0)
    np.save(bench.work / "x.npy", 200 * patterns + random.integers(50, size=patterns.shape, dtype=np.uint8))
    np.save(bench.work / "y.npy", np.arange(classes).repeat(3))
    trained = bench.hfm("train", bench.work / "x.npy", "--labels", bench.work / "y.npy", "-o", bench.work / "m.hfm")
    bench.figure(f"train on {classes:,} classes of three images", trained.seconds, "s")
    bench.figure("  its estimate of accuracy", trained.json["estimated_accuracy"], least=0.9)
    return trained.seconds


def seconds_for_side(bench: Bench, side: int) -> float:
    sizes = [word for key in ("width", "height") for word in ("--set", f"input.{key}={side}")]
    return bench.hfm(
        "train",
        bench.data / "orl",
        "--preset",
        "graded",
        *sizes,
        "--set",
        "choose.mirror=false",
        "--set",
        "choose.turns=false",
        "--set",
        "views.count=400",
        "-o",
        bench.work / "m.hfm",
    ).seconds


def run(bench: Bench) -> None:
    few = seconds_for_classes(bench, 1000)
    bench.figure("ten times the classes", seconds_for_classes(bench, 10_000) / few, "times the time", most=15)
    bench.figure(
        "four times the pixels", seconds_for_side(bench, 512) / seconds_for_side(bench, 256), "times the time", most=4.5
    )
