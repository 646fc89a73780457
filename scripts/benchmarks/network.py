"""The forward pass, in memory and as a whole `extract`, against the same network in PyTorch."""

import json
import math
import shutil
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Bench

# Shapes that nothing was tuned to, as changes to bax2007.
SHAPES = {
    "colour": "input.color=rgb",
    "odd sizes, 77x53 to 15x21": "input.width=77 input.height=53 layer1.width=15 layer1.height=21",
    "3x3 profiles": "layer1.size=3 layer2.size=3",
    "9x9 profiles": "layer1.size=9 layer2.size=9",
    "5 planes": "layer1.planes=5 layer2.planes=5",
    "100 planes": "layer2.planes=100",
    "three layers": "layer2.ratio=2 layer2.sigma=1.2 layer3.planes=48 layer3.size=3 layer3.ratio=2",
    "no competition": "layer1.competition=none layer2.competition=none",
}


def benchmark_images(bench: Bench, count: int) -> Path:
    """The benchmark's 64x64 test views, repeated, in a .npy."""
    with tarfile.open(bench.data / "benchmark/objects/test.tar") as tar:
        views = np.array([Image.open(file).copy() for member in tar if (file := tar.extractfile(member))])
    path = bench.work / f"images-{count}.npy"
    np.save(path, np.resize(views, (count, *views.shape[1:])))
    return path


def torch_layer(
    settings: dict[str, Any], profiles: Any, height: int, width: int
) -> tuple[Callable[..., Any], int, int]:
    """One layer, and the size of its output. Whole ratios pool by a strided convolution, and others by two products."""
    import torch
    from torch.nn.functional import conv2d

    sigma, gamma, ratio = settings["sigma"], settings["gamma"], settings["ratio"]
    rows, columns = settings["height"] or math.ceil(height / ratio), settings["width"] or math.ceil(width / ratio)
    radius, norm = 3 * sigma - 0.5, sigma * math.sqrt(2 * math.pi)

    def gauss(offsets: Any) -> Any:
        return torch.exp(-(offsets**2) / (2 * sigma**2)) * (offsets.abs() <= radius + 1e-6)

    taps = gauss(torch.arange(-int(radius), int(radius) + 1.0))
    window = (taps[:, None] * taps / norm).expand(len(profiles), 1, -1, -1).contiguous()
    down = gauss(torch.arange(height) - torch.arange(rows)[:, None] * height / rows) / norm
    across = gauss(torch.arange(width)[:, None] - torch.arange(columns) * width / columns)

    def layer(planes: Any) -> Any:
        cells = conv2d(planes, profiles, padding=profiles.shape[-1] // 2)
        if settings["competition"] == "wtm":
            best = cells.amax(1, keepdim=True)
            cells = cells.ge_(torch.where(best > 0, gamma * best + (1 - gamma) * settings["theta"], math.inf))
        if height % rows or width % columns:
            return (down @ cells @ across).tanh_()
        return conv2d(cells, window, None, (height // rows, width // columns), int(radius), 1, len(window)).tanh_()

    return layer, rows, columns


def best_rate(network: Callable[..., Any], images: Any, batches: tuple[int, ...], seconds: float) -> float:
    """Images a second, in the best batch size and memory layout."""
    import torch

    best = 0.0
    with torch.inference_mode():
        for layout in (torch.contiguous_format, torch.channels_last):
            for size in batches:
                parts = [part.clone(memory_format=layout) for part in images.split(size)]
                network(parts[0])
                start, done = time.perf_counter(), 0
                while time.perf_counter() - start < seconds:
                    done += len(network(parts[done // size % len(parts)]))
                best = max(best, done / (time.perf_counter() - start))
    return best


def torch_forward(model: str, source: str) -> dict[str, Any]:
    import torch

    stored = np.load(model)
    settings = json.loads(stored["model.json"])["settings"]
    height, width = settings["input"]["height"], settings["input"]["width"]
    pixels = torch.tensor(np.load(source, mmap_mode="r")[:320])[:, None] / 255
    images = torch.nn.functional.interpolate(pixels, (height, width)).expand(
        -1, stored["layer1/profiles"].shape[1], -1, -1
    )
    layers = []
    for number in range(1, settings["network"]["layers"] + 1):
        profiles = torch.tensor(stored[f"layer{number}/profiles"])
        layer, height, width = torch_layer(settings[f"layer{number}"], profiles, height, width)
        layers.append(layer)

    def network(planes: Any) -> Any:
        for layer in layers:
            planes = layer(planes)
        return planes

    return {"images_per_second": best_rate(network, images, (4, 8, 16, 40), 0.15)}


def in_memory(bench: Bench, model: Path, source: Path, threads: int = 1, ranks: int = 1) -> float:
    """Seconds for a thousand images."""
    run = bench.process([bench.build / "bin/forward_benchmark", model, source], threads, ranks)
    return 1000 / float(run.json["images_per_second"])


def run(bench: Bench) -> None:
    model, images = bench.work / "model.hfm", benchmark_images(bench, 20_000)

    def train_and_compare(name: str, changes: str, target: float, turns: int = 1) -> tuple[float, float]:
        options = [word for change in ["head.kind=none", *changes.split()] for word in ("--set", change)]
        bench.hfm("train", bench.data / "benchmark/objects/train.tar", "--preset", "bax2007", "-o", model, *options)
        ours = theirs = math.inf
        for _ in range(turns):
            ours = min(ours, in_memory(bench, model, images))
            theirs = min(theirs, 1000 / bench.peer(torch_forward, model, images, threads=1).json["images_per_second"])
        bench.compare(f"forward pass, 1,000 images, 1 thread: {name}", ours, theirs, "PyTorch", target)
        return ours, theirs

    for name, changes in SHAPES.items():
        train_and_compare(name, changes, 5)
    ours, theirs = train_and_compare("bax2007", "", 5 if bench.avx2 else 16, turns=3)
    bench.figure("forward pass, two threads against one", ours / in_memory(bench, model, images, threads=2), least=1.8)
    bench.figure("forward pass, two ranks against one", ours / in_memory(bench, model, images, ranks=2), least=1.8)

    def extract(source: Path, threads: int, folder: Path = bench.work) -> float:
        times = []
        for _ in range(5):
            times.append(bench.hfm("extract", source, "--model", model, "-o", folder / "out", threads=threads).seconds)
            shutil.rmtree(folder / "out")
        return min(times)

    with tempfile.TemporaryDirectory(dir=bench.build) as disk:
        for place, folder in (("the build's disk", Path(disk)), ("the scratch folder", bench.work)):
            name, target = f"extract, 20,000 images to {place}", 2 if bench.avx2 else 10
            bench.compare(f"{name}, 1 thread", extract(images, 1, folder), 20 * theirs, "PyTorch in memory", target)
            bench.figure(f"{name}, 2 threads", extract(images, 2, folder), "s")
    bench.figure("extract, 100 images", extract(benchmark_images(bench, 100), 2), "s")
    many = benchmark_images(bench, 200_000)
    peak = bench.hfm("extract", many, "--model", model, "-o", bench.work / "out").megabytes
    bench.figure("extract, 200,000 images, memory", peak, "MB", most=500)
