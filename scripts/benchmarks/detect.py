"""Detection against the same detector in PyTorch, and on one very large image."""

import json
import tarfile
import time
from typing import Any

from benchmarks.classifying import write_first
from benchmarks.harness import Bench

SCENES = 1000
PEER_SCENES = 64
CANDIDATES = 16  # hfm takes this many in a scene of 256×256, and more if it is crowded.


def pytorch(model_path: str, scenes_path: str) -> dict[str, Any]:
    """The model's layers, pooling, linear functions and both kernel heads, on grey scenes that are already decoded.

    hfm does more: it decodes, takes more candidates where there are objects, merges the detections and writes them.
    It gives the time for each scene; for a single one, that is its only pass, with the loading.
    """
    import numpy as np
    import torch
    from PIL import Image
    from torch import Tensor
    from torch.nn import functional

    began = time.perf_counter()
    model = np.load(model_path)
    settings = json.loads(model["model.json"])["settings"]
    arrays = {name: torch.tensor(model[name]).float() for name in model.files if "/" in name}
    with tarfile.open(scenes_path) as tar:
        files = [tar.extractfile(member) for member in tar.getmembers()[:PEER_SCENES]]
        scenes = torch.tensor(np.array([np.array(Image.open(file)) for file in files if file]))[:, None] / 255
    first, second = settings["layer1"], settings["layer2"]
    stride, reach, bins = int(first["ratio"]), int(3 * first["sigma"] - 0.5), int(arrays["detector/bins"][0])
    line = torch.exp(-(torch.arange(-reach, reach + 1.0) ** 2) / (2 * first["sigma"] ** 2))
    line = (line / line.sum()).expand(first["planes"], 1, -1)
    side = float(arrays["detector/anchors"][0, 0]) / stride
    proposer = arrays["detector/proposer-weights"][:, :-16].unflatten(1, (bins, bins, -1)).permute(0, 3, 1, 2)
    heads = {}
    for name in "refiner", "rescorer":
        centres, *rest = (arrays[f"detector/{name}-{part}"] for part in ("centres", "width", "weights", "bias"))
        centres = centres.flatten(1) / 127
        heads[name] = centres, centres.square().sum(1), *rest

    def compete(responses: Tensor, layer: dict[str, Any]) -> Tensor:
        bar = responses.amax(1, keepdim=True).mul_(layer["gamma"]).add_((1 - layer["gamma"]) * layer["theta"])
        return responses.sub_(bar).relu_().div_(1 - layer["gamma"])

    def channels_of(pixels: Tensor) -> Tensor:
        edges = compete(functional.conv2d(pixels, arrays["layer1/profiles"], padding=1), first)
        edges = functional.conv2d(edges, line[..., None], None, (stride, 1), (reach, 0), 1, len(line))
        edges = functional.conv2d(edges, line[:, :, None], None, (1, stride), (0, reach), 1, len(line)).sqrt_()
        sums = [9 * functional.avg_pool2d(each.sum(1, keepdim=True), 3, 1, 1) for each in (edges, edges.square())]
        length = (sums[1] - sums[0].square() / 72 + second["floor"]).sqrt_()
        parts = functional.conv2d(edges, arrays["layer2/profiles"], padding=1).div_(length)
        parts = compete(parts.add_(arrays["layer2/bias"][:, None, None]), second)
        grey = functional.avg_pool2d(pixels, stride)
        contrast, none = grey - functional.avg_pool2d(grey, 9, 1, 4, count_include_pad=False), torch.zeros_like(grey)
        plain = [grey / 4, (1 - grey) / 4, none, none, none, none, 1.5 * contrast.relu(), 1.5 * (-contrast).relu()]
        return torch.cat([parts, *plain], 1)

    def triangles(origins: Tensor, steps: Tensor, count: int, length: int) -> Tensor:
        peaks = origins[..., None] + steps[..., None] * torch.arange(count)
        steps = steps[..., None, None]
        return (1 - (torch.arange(length) - peaks[..., None]).abs() / steps).relu_() / steps

    def outputs(name: str, channels: Tensor, boxes: Tensor) -> Tensor:
        count, planes, height, width = channels.shape
        across = triangles(boxes[..., 0], boxes[..., 2] / (bins - 1), bins, width)
        down = triangles(boxes[..., 1], boxes[..., 3] / (bins - 1), bins, height)
        rows = down.flatten(1, 2) @ channels.permute(0, 2, 3, 1).flatten(2)
        rows = across[:, :, None] @ rows.view(count, -1, bins, width, planes)
        sizes = (0.5 + (boxes[..., 2:] / side).log2() / 4).repeat_interleave(8, -1)
        rows = torch.cat([rows.flatten(2).sqrt_(), sizes], 2).flatten(0, 1)
        centres, norms, spread, weights, bias = heads[name]
        distances = torch.addmm(norms, rows, centres.T, alpha=-2).add_(rows.square().sum(1, keepdim=True))
        return functional.linear(distances.div_(-spread).exp_(), weights, bias).unflatten(0, (count, -1))

    def search(pixels: Tensor) -> Tensor:
        channels, step = channels_of(pixels), side / (bins - 1)
        length = channels.shape[2]
        pooling = triangles(torch.tensor(0.0), torch.tensor(step), int(length / step) + 1, length)
        best = functional.conv2d((pooling @ channels @ pooling.T).sqrt_(), proposer).amax(1, keepdim=True)
        peaks = best.where(best == functional.max_pool2d(best, 3, 1, 1), -9).flatten(1).topk(CANDIDATES).indices
        corners = step * torch.stack([peaks % best.shape[3], peaks // best.shape[3]], 2)
        offsets = outputs("refiner", channels, torch.cat([corners, torch.full_like(corners, side)], 2))
        sizes = side * offsets[..., 2:].exp()
        return outputs(
            "rescorer", channels, torch.cat([corners + side * (offsets[..., :2] + 0.5) - sizes / 2, sizes], 2)
        )

    def seconds_for_each(batch: int) -> float:
        start = time.perf_counter()
        for pixels in scenes.split(batch):
            search(pixels)
        return (time.perf_counter() - start) / len(scenes)

    with torch.inference_mode():
        if len(scenes) == 1:
            seconds_for_each(1)
            return {"seconds": time.perf_counter() - began}
        return {"seconds": min(seconds_for_each(batch) for batch in (1, 4, 16))}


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
        theirs = bench.peer(pytorch, model, scenes, threads=threads).json["seconds"] * SCENES
        bench.compare(f"detect, {SCENES} PNG scenes of 256×256, threads: {threads}", ours.seconds, theirs, "PyTorch", 3)

    bench.hfm(*make, "--count", 1, "-o", scenes)
    ours = bench.hfm("detect", scenes, "--model", model, "-o", bench.work / "found.csv", repeats=3)
    bench.compare_processes("detect, one scene", ours.seconds, bench.peer(pytorch, model, scenes), "PyTorch", 2)

    bench.hfm(*make, "--count", 1, "--width", 8000, "--height", 8000, "--objects", 2000, "-o", large)
    one, two = (bench.hfm("detect", large, "--model", model, threads=threads, repeats=2) for threads in (1, 2))
    bench.figure("detect, one PNG of 8000×8000, 2 threads", two.seconds, "s")
    bench.figure("  memory", two.megabytes, "MB", most=1000)
    bench.figure("  gain from the second thread", one.seconds / two.seconds, "times", least=1.7)
