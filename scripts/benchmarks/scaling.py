"""Bytes sent and the serial share of each distributed task. Ranks may outnumber the cores: it counts processor time."""

import shutil

import numpy as np

from benchmarks.harness import Bench
from benchmarks.network import benchmark_images

JOB = """
task = "classify"
preset = "bax2007"
repeats = 32
views.count = 400
learn.rounds = 30
data = {{ train = "{0}/train.tar", test = "{0}/test.tar" }}
"""


def run(bench: Bench) -> None:
    objects, work, out = bench.data / "benchmark/objects", bench.work, bench.work / "out"
    model, detector, small = work / "default.hfm", work / "detector.hfm", work / "bax2007.hfm"
    images = benchmark_images(bench, 50_000)
    bench.hfm("train", objects / "train.tar", "--preset", "bax2007", "--set", "head.kind=none", "-o", small)
    bench.hfm("synth", "scenes", objects / "train.tar", "--count", 1000, "-o", work / "scenes.tar")
    random = np.random.default_rng(1)
    np.save(work / "points.npy", random.normal(size=(20_000, 512)).astype(np.float32))
    np.save(work / "labels.npy", random.integers(10, size=20_000))
    (work / "job.toml").write_text(JOB.format(objects))
    tasks: dict[str, list[object]] = {
        "train": ["train", objects / "train.tar", "-o", model],
        "train --detector": ["train", objects / "train.tar", "--detector", "-o", detector],
        "extract, 50,000 images": ["extract", images, "--model", small, "-o", out],
        "classify, 50,000 images": ["classify", images, "--model", model, "-o", out / "predictions.csv"],
        "detect, 1,000 scenes": ["detect", work / "scenes.tar", "--model", detector, "-o", out / "finds.csv"],
        "annd, 20,000 x 512": ["annd", work / "points.npy", "--labels", work / "labels.npy", "-o", out],
        "run, 32 cells": ["run", work / "job.toml", "-o", out],
    }
    for name, words in tasks.items():
        alone = 0.0
        for ranks in (1, 2, 4, 8):
            shutil.rmtree(out, ignore_errors=True)
            costs = bench.hfm(*words, "--costs", threads=1, ranks=ranks).json["costs"]
            seconds, sent = ([cost[key] for cost in costs] for key in ("work_seconds", "bytes_sent"))
            if ranks == 1:
                alone = seconds[0]
                bench.figure(f"{name}: work on one rank", alone, "s")
                continue
            # Amdahl's law, solved for the busiest rank. Work that every rank repeats counts as serial.
            serial = (max(seconds) / alone - 1 / ranks) / (1 - 1 / ranks)
            traffic = f"MB sent, {sent[0] / 1e6:.3g} by rank 0; serial share {serial:.1%}"
            bench.figure(f"{name}: {ranks} ranks", sum(sent) / 1e6, traffic)
