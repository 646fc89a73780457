"""`train` and `classify` with the default preset, against a small CNN that is given ready-made views."""

import tarfile
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.harness import Bench
from benchmarks.network import best_rate

CLASSIFIED = 20_000


def labelled_pixels(path: str) -> tuple[NDArray[np.uint8], list[str]]:
    pixels, labels = [], []
    with tarfile.open(path) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                pixels.append(np.array(Image.open(content)))
                labels.append(member.name.split("/")[0])
    return np.array(pixels), labels


def torch_cnn(views: str, test: str) -> dict[str, Any]:
    """Five 3×3 convolutions, eight epochs of AdamW. Only the descent is timed."""
    import torch

    torch.manual_seed(0)
    (train_pixels, train_labels), (test_pixels, test_labels) = labelled_pixels(views), labelled_pixels(test)
    names = sorted(set(train_labels))
    images, unseen = (torch.from_numpy(pixels).unsqueeze(1) / 255 - 0.5 for pixels in (train_pixels, test_pixels))
    classes, truth = (torch.tensor([names.index(each) for each in labels]) for labels in (train_labels, test_labels))

    network, below = torch.nn.Sequential(), 1
    for planes, stride in [(16, 2), (32, 2), (64, 1), (64, 2), (128, 2)]:
        convolution = torch.nn.Conv2d(below, planes, kernel_size=3, stride=stride, padding=1, bias=False)
        network.extend([convolution, torch.nn.BatchNorm2d(planes), torch.nn.ReLU()])
        below = planes
    network.extend([torch.nn.Flatten(), torch.nn.Dropout(0.2), torch.nn.Linear(below * 4 * 4, len(names))])
    network.to(memory_format=torch.channels_last)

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
    network.eval()
    with torch.inference_mode():
        accuracy = float((network(unseen).argmax(1) == truth).double().mean())
    rate = best_rate(network, unseen, (25, 50, 100), 0.5)
    return {"seconds": seconds, "accuracy": accuracy, "images_per_second": rate}


def run(bench: Bench) -> None:
    sets, clutter = bench.data / "benchmark", ["--clutter", bench.data / "scenes/train"]
    model, views, many = bench.work / "default.hfm", bench.work / "views.tar", bench.work / "many.npy"
    thesis = ["--preset", "bax2007", "--set", "views.count=8000", "--set", "views.noise=10"]
    bench.hfm("synth", "views", sets / "digits/train.tar", *clutter, *thesis, "-o", views)
    peer = bench.peer(torch_cnn, views, sets / "digits/test.tar").json
    bench.figure("accuracy of the CNN on digits", peer["accuracy"])

    for domain, accuracy, area in [("objects", 0.997, 0.995), ("faces", 0.985, 0.985), ("digits", 0.93, 0.90)]:
        seconds = bench.hfm("train", sets / domain / "train.tar", *clutter, "-o", model).seconds
        bench.compare(f"train on {domain}", seconds, peer["seconds"], "the CNN's descent", 3)
        found = bench.hfm("classify", sets / domain / "test.tar", "--model", model, "--unknown", sets / "unknown.tar")
        bench.figure(f"accuracy on {domain}", found.json["accuracy"], least=accuracy)
        bench.figure(f"rejection area on {domain}", found.json["rejection_ap"], least=area)

    np.save(many, np.resize(labelled_pixels(str(sets / "digits/test.tar"))[0], (CLASSIFIED, 64, 64)))
    seconds = bench.hfm("classify", many, "--model", model, "-o", bench.work / "predictions.csv", repeats=2).seconds
    theirs = CLASSIFIED / peer["images_per_second"]
    bench.compare(f"classify, {CLASSIFIED:,} images", seconds, theirs, "the CNN in memory", 2)
