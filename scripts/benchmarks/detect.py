"""Detection against the same network in PyTorch, and on one very large image."""

import json
import math
import tarfile
import time
from typing import Any

from benchmarks.classifying import write_first
from benchmarks.harness import Bench

SCENES = 1000
PEER_SCENES = 64
JUDGED_PEAKS = 12  # What hfm hears at first in a scene of 256×256, unless it is crowded.


def pytorch(model_path: str, scenes_path: str, judged_peaks: str) -> dict[str, Any]:
    """The model's layers, linear functions and peaks on decoded scenes, and the judge's first hearing of the best.

    hfm does more: it decodes, pads the scene, hears promising finds again, merges them and writes them.
    It gives the time for each scene; for a single one, that is its only pass, with the loading.
    """
    import numpy as np
    import torch
    from PIL import Image
    from torch.nn import functional

    began = time.perf_counter()
    model = np.load(model_path)
    settings = json.loads(model["model.json"])["settings"]
    with tarfile.open(scenes_path) as tar:
        files = [tar.extractfile(member) for member in tar.getmembers()[:PEER_SCENES]]
        scenes = torch.tensor(np.array([np.array(Image.open(file)) for file in files if file]))[:, None] / 255
    layers = []
    for name in "layer1", "layer2":
        layer, profiles = settings[name], torch.tensor(model[f"{name}/profiles"])
        reach = int(3 * layer["sigma"] - 0.5)
        line = torch.exp(-(torch.arange(-reach, reach + 1.0) ** 2) / (2 * layer["sigma"] ** 2))
        window = torch.outer(line, line) / (layer["sigma"] * math.sqrt(2 * math.pi))
        layers.append((layer, profiles, window.expand(len(profiles), 1, -1, -1).contiguous(), reach))
    weights, bias = torch.tensor(model["detector/weights"]), torch.tensor(model["detector/bias"])
    centres = torch.tensor(model["detector/judge-centres"]).flatten(1) / 127
    norms, width = centres.square().sum(1), float(model["detector/judge-width"][0])
    outputs = torch.tensor(model["detector/judge-weights"]), torch.tensor(model["detector/judge-bias"])

    def peak_windows(planes: torch.Tensor) -> torch.Tensor:
        best = functional.conv2d(planes, weights, bias).amax(1, keepdim=True)
        peaks = best.where(best == functional.max_pool2d(best, 3, 1, 1), -1).flatten(1).topk(int(judged_peaks)).indices
        windows = planes.unfold(2, weights.shape[2], 1).unfold(3, weights.shape[3], 1)
        return windows[torch.arange(len(planes))[:, None], :, peaks // best.shape[3], peaks % best.shape[3]].flatten(2)

    def judge(windows: torch.Tensor) -> torch.Tensor:
        distances = torch.addmm(norms, windows, centres.T, alpha=-2).add_(windows.square().sum(1, keepdim=True))
        return functional.linear(distances.div_(-width).exp_(), *outputs)

    def seconds_for_each(batch: int) -> float:
        start = time.perf_counter()
        windows = []
        for planes in scenes.split(batch):
            for layer, profiles, window, reach in layers:
                simple = functional.conv2d(planes, profiles, padding=profiles.shape[-1] // 2)
                bar = simple.amax(1, keepdim=True).mul_(layer["gamma"]).add_((1 - layer["gamma"]) * layer["theta"])
                planes = functional.conv2d(
                    simple.ge_(bar), window, None, int(layer["ratio"]), reach, 1, len(window)
                ).tanh_()
            windows.append(peak_windows(planes).flatten(0, 1))
        if int(judged_peaks) > 0:
            judge(torch.cat(windows))
        return (time.perf_counter() - start) / len(scenes)

    with torch.inference_mode():
        if len(scenes) == 1:
            seconds_for_each(1)
            return {"seconds": time.perf_counter() - began}
        return {"seconds": min(seconds_for_each(batch) for batch in (1, 1, 4))}


def run(bench: Bench) -> None:
    objects, model = bench.data / "benchmark/objects/train.tar", bench.work / "detector.hfm"
    training = bench.hfm("train", objects, "--clutter", bench.data / "scenes/train", "--detector", "-o", model)
    bench.figure("train --detector, 720 images, 2 threads", training.seconds, "s")
    bench.figure("  memory", training.megabytes, "MB")
    few = write_first(objects, bench.work / "few.tar", 1, 5)
    seconds = bench.hfm("train", few, "--detector", "-o", bench.work / "few.hfm").seconds
    bench.figure("train --detector, 5 images of one class", seconds, "s")

    scenes, large = bench.work / "scenes.tar", bench.work / "large.tar"
    make = ["synth", "scenes", objects, "--clutter", bench.data / "scenes/test"]
    bench.hfm(*make, "--count", SCENES, "-o", scenes)
    for threads in 1, 2:
        ours = bench.hfm("detect", scenes, "--model", model, "-o", bench.work / "found.csv", threads=threads, repeats=2)
        theirs, unjudged = (
            bench.peer(pytorch, model, scenes, n, threads=threads).json["seconds"] * SCENES for n in (JUDGED_PEAKS, 0)
        )
        bench.compare(f"detect, {SCENES} PNG scenes of 256×256, threads: {threads}", ours.seconds, theirs, "PyTorch", 4)
        bench.compare("  with the judge left out of PyTorch alone", ours.seconds, unjudged, "PyTorch")

    bench.hfm(*make, "--count", 1, "-o", scenes)
    ours = bench.hfm("detect", scenes, "--model", model, "-o", bench.work / "found.csv", repeats=3)
    bench.compare_processes(
        "detect, one scene", ours.seconds, bench.peer(pytorch, model, scenes, JUDGED_PEAKS), "PyTorch", 2
    )

    bench.hfm(*make, "--count", 1, "--width", 8000, "--height", 8000, "--objects", 2000, "-o", large)
    one, two = (bench.hfm("detect", large, "--model", model, threads=threads, repeats=2) for threads in (1, 2))
    bench.figure("detect, one PNG of 8000×8000, 2 threads", two.seconds, "s")
    bench.figure("  memory", two.megabytes, "MB", most=1000)
    bench.figure("  gain from the second thread", one.seconds / two.seconds, "times", least=1.7)
