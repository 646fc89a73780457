"""From JPEG shards to a pretrained network's features: against OpenVINO in memory, and a PyTorch DataLoader.

It needs timm and onnx, and takes OpenVINO from the build folder. HFM_NETWORKS may name a folder of exported networks.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import SCRIPTS, Bench

CORES, SHARDS, SIDE = 2, 2, 224
# Enough images for about four seconds of hfm.
IMAGES = {"resnet18.a1_in1k": 1024, "vit_small_patch14_dinov2.lvd142m": 256}


def runtime_alone(build: str, network: str) -> dict[str, Any]:
    """Seconds for each image that is ready in memory, at the best of several batch sizes."""
    sys.path.insert(0, build)
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # The converter would send telemetry.
    import openvino

    def timed(batch: int) -> float:
        model = openvino.Core().read_model(network)
        model.reshape([batch, 3, SIDE, SIDE])
        compiled = openvino.compile_model(model, "CPU", {"NUM_STREAMS": CORES, "INFERENCE_NUM_THREADS": CORES})
        queue = openvino.AsyncInferQueue(compiled, CORES)
        images = np.random.default_rng(0).normal(size=(batch, 3, SIDE, SIDE)).astype(np.float32)
        for _ in range(CORES):
            queue.start_async(images)
        queue.wait_all()
        start, done = time.perf_counter(), 0
        while time.perf_counter() < start + 1.5 or done % (CORES * batch):
            queue.start_async()
            done += batch
        queue.wait_all()
        return (time.perf_counter() - start) / done

    return {"seconds": min(map(timed, (1, 8)))}


def data_loader(name: str, folder: str, features: str) -> dict[str, Any]:
    """Seconds for each image, at the faster of running the network in the main process and in the workers."""
    import timm
    import torch

    model = timm.create_model(name, pretrained=True, num_classes=0, **({"img_size": SIDE} if "vit" in name else {}))
    model.eval().requires_grad_(False)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, SIDE, SIDE)}
    prepare = timm.data.create_transform(**config)
    shards = sorted(Path(folder).iterdir())

    def images() -> Iterator[Any]:
        worker: Any = torch.utils.data.get_worker_info()
        with tarfile.open(shards[worker.id], "r|") as tar:
            for member in tar:
                file: Any = tar.extractfile(member)
                yield prepare(Image.open(io.BytesIO(file.read())).convert("RGB"))

    def timed(collate: Any, consume: Any) -> float:
        dataset = type("Shards", (torch.utils.data.IterableDataset,), {"__iter__": lambda _: images()})()
        start = time.perf_counter()
        batches = list(map(consume, torch.utils.data.DataLoader(dataset, 16, num_workers=SHARDS, collate_fn=collate)))
        seconds = time.perf_counter() - start
        rows = torch.cat([batch for shard in range(SHARDS) for batch in batches[shard::SHARDS]])
        np.save(features, rows.numpy())
        return seconds / len(rows)

    in_workers = timed(lambda batch: model(torch.stack(batch)), lambda rows: rows)
    return {"seconds": min(in_workers, timed(torch.stack, model))}


def write_shards(bench: Bench, count: int) -> Path:
    """Caltech's JPEG files as they are, evenly spread over its classes."""
    folder = bench.work / f"shards-{count}"
    if folder.exists():
        return folder
    folder.mkdir()
    with tarfile.open(bench.data / "field/caltech/train.tar") as source:
        files = [member for member in source if member.isfile()]
        for shard, places in enumerate(np.array_split(np.linspace(0, len(files) - 1, count, dtype=int), SHARDS)):
            with tarfile.open(folder / f"{shard}.tar", "w") as tar:
                for place in places:
                    member = tarfile.TarInfo(f"{place:06}.jpg")
                    member.size = files[place].size
                    tar.addfile(member, source.extractfile(files[place]))
    return folder


def run(bench: Bench) -> None:
    output, theirs_file = bench.work / "features", bench.work / "timm.npy"
    for name, count in IMAGES.items():
        network = Path(os.environ.get("HFM_NETWORKS", bench.work)) / f"{name}.onnx"
        if not network.exists():
            exporter = SCRIPTS.parent / "src/python/hfm/export.py"
            subprocess.run([sys.executable, exporter, name, "-o", network], check=True, stdout=subprocess.DEVNULL)
        few = count // 8
        words = ["--network", network, "-o", output]
        whole = bench.hfm("extract", write_shards(bench, count), *words).seconds
        short = bench.hfm("extract", write_shards(bench, few), *words).seconds
        each = (whole - short) / (count - few)
        precision = json.loads((output / "manifest.json").read_text())["precision"]
        bench.figure(f"extract, {name}, {precision}", 1 / each, "images a second")
        bench.figure("  starting and compiling, which that leaves out", short - few * each, "s")
        alone = bench.peer(runtime_alone, bench.build, network).json["seconds"]
        bench.compare("  each image", each, alone, "OpenVINO in memory", 0.9)
        loader = bench.peer(data_loader, name, write_shards(bench, few), theirs_file).json["seconds"]
        bench.compare("  each image", each, loader, "a DataLoader with timm", 2)

        ours = np.concatenate([np.load(path)[:, 0, 0] for path in sorted(output.glob("features-*.npy"))])
        theirs = np.load(theirs_file)
        cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
        bench.figure("  least cosine with timm's embeddings", float(cosines.min()), least=0.995)
