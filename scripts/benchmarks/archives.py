"""From tar shards to features: against a PyTorch DataLoader, and from 100,000 images to a million."""

import io
import json
import os
import shutil
import tarfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Bench, Run
from benchmarks.network import benchmark_images, torch_layer

SHARD = 1000
CORES = 2


def torch_network(model: str) -> Callable[[Any], Any]:
    """A model's two layers, for a tensor of grey 64×64 images in bytes."""
    import torch

    stored = np.load(model)
    settings = json.loads(stored["model.json"])["settings"]
    layers, height, width = [], 64, 64
    for name in ("layer1", "layer2"):
        layer, height, width = torch_layer(settings[name], torch.tensor(stored[f"{name}/profiles"]), height, width)
        layers.append(layer)

    def network(pixels: Any) -> Any:
        with torch.inference_mode():
            return layers[1](layers[0]((pixels[:, None] / 255).contiguous(memory_format=torch.channels_last)))

    return network


def torch_extract(model: str, images: str, features: str) -> dict[str, Any]:
    """From one .npy to another. Its own clock starts after the imports."""
    import torch

    start = time.perf_counter()
    planes = torch.cat(list(map(torch_network(model), torch.from_numpy(np.load(images)).split(16))))
    np.save(features, planes.flatten(1).numpy())
    return {"seconds": time.perf_counter() - start}


def data_loader(model: str, folder: str, count: str) -> dict[str, Any]:
    """The faster of running the network in the main process and in the workers. It neither imports on the clock nor
    writes its features."""
    import torch

    network = torch_network(model)
    shards = sorted(Path(folder).iterdir())[: int(count) // SHARD]

    def images() -> Iterator[Any]:
        worker: Any = torch.utils.data.get_worker_info()
        for shard in shards[worker.id :: worker.num_workers]:
            with tarfile.open(shard, "r|") as tar:
                for member in tar:
                    file: Any = tar.extractfile(member)
                    image = Image.open(io.BytesIO(file.read()))
                    image.draft("L", (64, 64))
                    yield np.asarray(image.convert("L").resize((64, 64), Image.Resampling.BOX))

    def stack(batch: list[Any]) -> Any:
        return torch.from_numpy(np.stack(batch))

    def forward(pixels: Any) -> int:
        return len(network(pixels))

    def timed(collate: Any, consume: Any) -> float:
        dataset = type("Shards", (torch.utils.data.IterableDataset,), {"__iter__": lambda _: images()})()
        start = time.perf_counter()
        done = sum(map(consume, torch.utils.data.DataLoader(dataset, 16, num_workers=CORES, collate_fn=collate)))
        assert done == int(count)
        return time.perf_counter() - start

    torch.set_num_threads(1)
    return {"seconds": min(timed(lambda batch: forward(stack(batch)), int), timed(stack, forward))}


def write_shards(folder: Path, pictures: list[Image.Image], kind: str, count: int) -> Path:
    """All shards are links to one, so a million images take little room."""
    folder.mkdir()
    with tarfile.open(folder / "0000.tar", "w") as tar:
        for number in range(SHARD):
            file = io.BytesIO()
            pictures[number % len(pictures)].save(file, kind, quality=90)
            member = tarfile.TarInfo(f"class{number % 20}/{number:08}.{kind.lower()}")
            member.size = file.tell()
            tar.addfile(member, io.BytesIO(file.getvalue()))
    for shard in range(1, count // SHARD):
        os.link(folder / "0000.tar", folder / f"{shard:04}.tar")
    return folder


def extract(bench: Bench, source: Path, model: Path, ranks: int = 1, repeats: int = 1) -> Run:
    def once() -> Run:
        result = bench.hfm("extract", source, "--model", model, "-o", output, threads=CORES // ranks, ranks=ranks)
        shutil.rmtree(output)
        return result

    output = bench.work / "features"
    return min((once() for _ in range(repeats)), key=lambda result: result.seconds)


def run(bench: Bench) -> None:
    objects = bench.data / "benchmark/objects"
    with tarfile.open(objects / "test.tar") as tar:
        views = [Image.open(file).convert("L") for file in map(tar.extractfile, tar.getmembers()[:SHARD]) if file]
    photographs = [Image.open(path).convert("RGB") for path in sorted((bench.data / "scenes/test").glob("*.jpg"))]
    model, small = bench.work / "model.hfm", bench.work / "small.hfm"
    training = ["train", objects / "train.tar", "--preset=bax2007", "--set=head.kind=none", "--set=learn.rounds=5"]
    bench.hfm(*training, "-o", model)

    few = benchmark_images(bench, 100)
    peer = bench.peer(torch_extract, model, few, bench.work / "features.npy")
    bench.compare_processes("extract, 100 images", extract(bench, few, model, repeats=3).seconds, peer, "PyTorch", 2)

    for name, pictures, kind, count in (
        ("64x64 PNG", views, "PNG", 20_000),
        ("64x64 JPEG", views, "JPEG", 20_000),
        ("481x321 JPEG", photographs, "JPEG", 4000),
    ):
        shards = write_shards(bench.work / name, pictures, kind, count)
        ours = extract(bench, shards, model, repeats=2).seconds
        theirs = bench.peer(data_loader, model, shards, count).json["seconds"]
        bench.compare(f"extract, {count:,} {name} images in shards", ours, theirs, "a DataLoader", 3)

    # The last layer is pooled to 4x4, so that a million rows fit on a RAM disk.
    sizes = {"input": 32, "layer1": 16, "layer2": 4}
    bench.hfm(
        *training,
        *(f"--set={key}.{side}={size}" for key, size in sizes.items() for side in ("width", "height")),
        "-o",
        small,
    )
    shards = write_shards(bench.work / "million", [view.resize((32, 32)) for view in views], "PNG", 1_000_000)
    tenth = extract(bench, shards / "00??.tar", small, repeats=2)
    million = extract(bench, shards, small)
    bench.figure("extract, a million 32x32 PNG images in 1,000 shards", million.seconds, "s")
    bench.figure("  time for each image, against 100,000", million.seconds / 10 / tenth.seconds, "times", most=1.1)
    bench.figure("  memory", million.megabytes, "MB", most=500)
    bench.figure("  memory of each of 2 ranks", extract(bench, shards, small, ranks=2).megabytes, "MB", most=500)
