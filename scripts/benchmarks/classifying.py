"""`train` and `classify` with the default preset, against a small CNN that is given ready-made views."""

import csv
import io
import tarfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.harness import Bench, Run
from benchmarks.network import best_rate

CLASSIFIED, FEW_CLASSIFIED = 20_000, 10
MANY_CLASSES = 1000
CNN_VIEWS = ["--preset", "bax2007", "--set", "views.noise=10"]


def labelled_pixels(path: str | Path) -> tuple[NDArray[np.uint8], list[str]]:
    pixels, labels = [], []
    with tarfile.open(path) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                pixels.append(np.array(Image.open(content)))
                labels.append(member.name.split("/")[0])
    return np.array(pixels), labels


def small_cnn(classes: int) -> Any:
    import torch

    network, below = torch.nn.Sequential(), 1
    for planes, stride in [(16, 2), (32, 2), (64, 1), (64, 2), (128, 2)]:
        convolution = torch.nn.Conv2d(below, planes, kernel_size=3, stride=stride, padding=1, bias=False)
        network.extend([convolution, torch.nn.BatchNorm2d(planes), torch.nn.ReLU()])
        below = planes
    network.extend([torch.nn.Flatten(), torch.nn.Dropout(0.2), torch.nn.Linear(below * 4 * 4, classes)])
    return network.to(memory_format=torch.channels_last)


def torch_cnn(views: str, test: str, saved: str, search_seconds: str) -> dict[str, Any]:
    """Five 3×3 convolutions, eight epochs of AdamW. Its own clock times only the descent."""
    import torch

    torch.manual_seed(0)
    (train_pixels, train_labels), (test_pixels, test_labels) = labelled_pixels(views), labelled_pixels(test)
    names = sorted(set(train_labels))
    images, unseen = (torch.from_numpy(pixels).unsqueeze(1) / 255 - 0.5 for pixels in (train_pixels, test_pixels))
    classes, truth = (torch.tensor([names.index(each) for each in labels]) for labels in (train_labels, test_labels))

    network = small_cnn(len(names))

    epochs, batch = 8, 64
    descent = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    rates = torch.optim.lr_scheduler.OneCycleLR(descent, 0.005, epochs=epochs, steps_per_epoch=-(-len(images) // batch))
    loss = torch.nn.CrossEntropyLoss(label_smoothing=0.1)
    began = time.perf_counter()
    for _ in range(epochs):
        for chosen in torch.randperm(len(images)).split(batch):
            loss(network(images[chosen]), classes[chosen]).backward()
            descent.step()
            descent.zero_grad()
            rates.step()
    seconds = time.perf_counter() - began
    torch.save((network.eval(), names), saved)
    with torch.inference_mode():
        accuracy = float((network(unseen).argmax(1) == truth).double().mean())
    rate = best_rate(network, unseen, (25, 50, 100), float(search_seconds)) if float(search_seconds) > 0 else None
    return {"seconds": seconds, "accuracy": accuracy, "images_per_second": rate}


def torch_classify(saved: str, images: str, table: str) -> dict[str, Any]:
    """All that `classify` does. Its own clock starts after the imports."""
    import torch

    began = time.perf_counter()
    network, names = torch.load(saved, weights_only=False)
    with torch.inference_mode(), open(table, "w", newline="") as file:
        scores, labels = network(torch.from_numpy(np.load(images)).unsqueeze(1) / 255 - 0.5).max(1)
        csv.writer(file).writerows(zip((names[label] for label in labels), scores.tolist(), strict=True))
    return {"seconds": time.perf_counter() - began}


def write_crops(photographs: Path, path: Path) -> Path:
    """Each class is one round cut-out: a place in a photograph, the one with the most contrast of a few."""
    random = np.random.default_rng(1)
    pictures = [np.array(Image.open(file).convert("L")) for file in sorted(photographs.glob("*.jpg"))]
    mask = 255 * (np.hypot(*np.mgrid[-31.5:32, -31.5:32]) < 28).astype(np.uint8)
    with tarfile.open(path, "w") as archive:
        for number in range(MANY_CLASSES):
            picture = pictures[number % len(pictures)]
            corners = random.integers(np.array(picture.shape) - 64, size=(4, 2))
            crop = max((picture[y : y + 64, x : x + 64] for y, x in corners), key=lambda each: float(each.std()))
            file = io.BytesIO()
            Image.fromarray(np.dstack([crop & mask, mask])).save(file, "PNG")
            member = tarfile.TarInfo(f"place{number:04}/1.png")
            member.size = file.tell()
            archive.addfile(member, io.BytesIO(file.getvalue()))
    return path


def write_first(source: Path, path: Path, classes: int, each: int) -> Path:
    """The first images of the first classes."""
    taken: Counter[str] = Counter()
    with tarfile.open(source) as whole, tarfile.open(path, "w") as part:
        for member in whole:
            label = member.name.split("/")[0]
            if member.isfile() and taken[label] < each and (label in taken or len(taken) < classes):
                taken[label] += 1
                part.addfile(member, whole.extractfile(member))
    return path


def clutter(bench: Bench, part: str) -> list[object]:
    return ["--clutter", bench.data / "scenes" / part]


def new_views(bench: Bench, train: Path, count: int) -> Path:
    """A test set, for objects that come with none."""
    test = bench.work / "test.tar"
    bench.hfm("synth", "views", train, *clutter(bench, "test"), *CNN_VIEWS, "--count", count, "--seed", 2, "-o", test)
    return test


def train_cnn(bench: Bench, name: str, train: Path, test: Path, count: int, with_rate: bool = True) -> Run:
    views = bench.work / "views.tar"
    bench.hfm("synth", "views", train, *clutter(bench, "train"), *CNN_VIEWS, "--count", count, "-o", views)
    peer = bench.peer(torch_cnn, views, test, bench.work / "cnn.pt", 0.5 if with_rate else 0)
    bench.figure(f"accuracy of the CNN on {name}", peer.json["accuracy"])
    return peer


def classify(bench: Bench, model: Path, test: Path, count: int) -> float:
    images = bench.work / "images.npy"
    np.save(images, np.resize(labelled_pixels(test)[0], (count, 64, 64)))
    return bench.hfm("classify", images, "--model", model, "-o", bench.work / "predictions.csv", repeats=3).seconds


def on_the_benchmark(bench: Bench) -> None:
    sets, model = bench.data / "benchmark", bench.work / "default.hfm"
    digits = sets / "digits/test.tar"
    peer = train_cnn(bench, "digits", sets / "digits/train.tar", digits, 8000).json
    for domain, accuracy, area in [("objects", 0.997, 0.995), ("faces", 0.985, 0.985), ("digits", 0.93, 0.90)]:
        seconds = bench.hfm("train", sets / domain / "train.tar", *clutter(bench, "train"), "-o", model).seconds
        bench.compare(f"train on {domain}", seconds, peer["seconds"], "the CNN's descent", 3)
        found = bench.hfm("classify", sets / domain / "test.tar", "--model", model, "--unknown", sets / "unknown.tar")
        bench.figure(f"accuracy on {domain}", found.json["accuracy"], least=accuracy)
        bench.figure(f"rejection area on {domain}", found.json["rejection_ap"], least=area)

    seconds, theirs = classify(bench, model, digits, CLASSIFIED), CLASSIFIED / peer["images_per_second"]
    bench.compare(f"classify, {CLASSIFIED:,} images", seconds, theirs, "the CNN in memory", 2)
    seconds = classify(bench, model, digits, FEW_CLASSIFIED)
    few = bench.peer(torch_classify, bench.work / "cnn.pt", bench.work / "images.npy", bench.work / "cnn.csv")
    bench.compare_processes(f"classify, {FEW_CLASSIFIED} images", seconds, few, "the CNN", 2)


def on_few_images(bench: Bench) -> None:
    """The CNN gets a third as many views as hfm makes, as on the benchmark's digits."""
    name, model = "15 images of 3 classes", bench.work / "few.hfm"
    train = write_first(bench.data / "benchmark/objects/train.tar", bench.work / "few.tar", 3, 5)
    test = new_views(bench, train, 300)
    ours = bench.hfm("train", train, *clutter(bench, "train"), "-o", model, repeats=2)
    peer = train_cnn(bench, name, train, test, ours.json["views"] // 3, with_rate=False)
    bench.compare_processes(f"train on {name}", ours.seconds, peer, "the CNN", 2)
    bench.figure(f"accuracy on {name}", bench.hfm("classify", test, "--model", model).json["accuracy"])


def on_many_classes(bench: Bench) -> None:
    name, model = f"{MANY_CLASSES:,} classes", bench.work / "many.hfm"
    train = write_crops(bench.data / "scenes/train", bench.work / "crops.tar")
    test = new_views(bench, train, 2 * MANY_CLASSES)
    ours = bench.hfm("train", train, *clutter(bench, "train"), "-o", model)
    peer = train_cnn(bench, name, train, test, ours.json["views"] // 3).json
    bench.compare(f"train on {name}", ours.seconds, peer["seconds"], "the CNN's descent", 2)
    bench.figure(f"accuracy on {name}", bench.hfm("classify", test, "--model", model).json["accuracy"])
    seconds, theirs = classify(bench, model, test, CLASSIFIED), CLASSIFIED / peer["images_per_second"]
    bench.compare(f"classify, {CLASSIFIED:,} images of {name}", seconds, theirs, "the CNN in memory", 2)


def run(bench: Bench) -> None:
    on_the_benchmark(bench)
    on_few_images(bench)
    on_many_classes(bench)
