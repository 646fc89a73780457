"""`train` and `classify` on photographs, against ResNet-18 at 224×224 in three runtimes, all on one core."""

import io
import tarfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.harness import Bench

RUNTIMES = ("PyTorch", "ONNX Runtime", "OpenVINO")
TIMED, BATCH = 200, 4


def export_resnet(path: str) -> dict[str, Any]:
    """The weights are random, which costs the same time."""
    import torch
    import torchvision

    network = torchvision.models.resnet18().eval()
    torch.onnx.export(network, (torch.zeros(BATCH, 3, 224, 224),), path, dynamo=False)
    return {}


def opened(runtime: str, path: str) -> Callable[[NDArray[np.float32]], object]:
    if runtime == "PyTorch":
        import torch
        import torchvision

        torch.set_grad_enabled(False)
        network = torchvision.models.resnet18().eval().to(memory_format=torch.channels_last)
        return lambda batch: network(torch.from_numpy(batch).contiguous(memory_format=torch.channels_last))
    if runtime == "ONNX Runtime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})
    import openvino

    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda batch: compiled(batch)


def embed(runtime: str, path: str, images: str, count: str) -> dict[str, Any]:
    """Decodes, resizes and embeds the first images of an archive. Its own clock leaves out the start."""
    forward = opened(runtime, path)
    began = time.perf_counter()
    with tarfile.open(images) as archive:
        files = [file.read() for member in archive if (file := archive.extractfile(member))][: int(count)]
    for first in range(0, len(files), BATCH):
        pictures = [Image.open(io.BytesIO(each)).convert("RGB") for each in files[first : first + BATCH]]
        pixels = np.array([np.asarray(each.resize((224, 224), Image.Resampling.BILINEAR)) for each in pictures])
        forward(np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32) / np.float32(255))
    return {"seconds": time.perf_counter() - began}


def run(bench: Bench) -> None:
    folder, network, model = bench.data / "field/caltech", bench.work / "resnet.onnx", bench.work / "caltech.hfm"
    bench.peer(export_resnet, network)
    seconds = {
        name: bench.peer(embed, name, network, folder / "train.tar", TIMED, threads=1).json["seconds"]
        for name in RUNTIMES
    }
    for name, each in seconds.items():
        bench.figure(f"ResNet-18 in {name}", TIMED / each, "images a second")
    fastest = min(RUNTIMES, key=lambda name: seconds[name])
    ours = bench.hfm("train", folder / "train.tar", "-o", model, threads=1)
    # The two parts hold equally many images of the same kind, so one run of the peer serves for both.
    theirs = bench.peer(embed, fastest, network, folder / "train.tar", ours.json["images"], threads=1).seconds
    bench.compare("train on caltech", ours.seconds, theirs, f"embedding alone in {fastest}", 2)
    ours = bench.hfm(
        "classify", folder / "test.tar", "--model", model, "-o", bench.work / "answers.csv", threads=1, repeats=3
    )
    bench.compare("classify caltech", ours.seconds, theirs, fastest, 10)
