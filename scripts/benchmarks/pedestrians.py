"""Training from boxes and searching real photographs, against dlib's HOG detector, on one core."""

import csv
import io
import tarfile
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench


def dlib_hog(folder: str) -> dict[str, Any]:
    """Trains on decoded images, and then decodes and searches the test images."""
    import dlib
    import numpy as np
    from PIL import Image

    def images(part: str) -> dict[str, np.ndarray]:
        with tarfile.open(Path(folder) / f"{part}.tar") as tar:
            files = {member.name: file.read() for member in tar if (file := tar.extractfile(member))}
        return {name: np.array(Image.open(io.BytesIO(content))) for name, content in files.items()}

    scenes = images("train")
    boxes: dict[str, list[Any]] = {name: [] for name in scenes}
    with open(Path(folder) / "train.csv", newline="") as file:
        for row in csv.DictReader(file):
            x, y, width, height = (int(float(row[key])) for key in ("x", "y", "width", "height"))
            # dlib refuses boxes that its one window cannot match, so they all get its proportions.
            if height >= 130:
                left = x + (width - height * 3 // 8) // 2
                boxes[row["image"]].append(dlib.rectangle(left, y, left + height * 3 // 8, y + height))
    options = dlib.simple_object_detector_training_options()
    options.add_left_right_image_flips, options.num_threads, options.upsample_limit, options.C = True, 1, 0, 5

    start = time.perf_counter()
    detector = dlib.train_simple_object_detector(list(scenes.values()), list(boxes.values()), options)
    trained = time.perf_counter()
    found = sum(len(detector(image)) for image in images("test").values())
    return {"training": trained - start, "searching": time.perf_counter() - trained, "detections": found}


def run(bench: Bench) -> None:
    folder, model = bench.data / "field/pedestrians", bench.work / "pedestrians.hfm"
    words = ["--detector", "--boxes", folder / "train.csv", "-o", model]
    training = bench.hfm("train", folder / "train.tar", *words, threads=1)
    search = ["detect", folder / "test.tar", "--model", model]
    searching = bench.hfm(*search, "-o", bench.work / "people.csv", threads=1, repeats=3)
    theirs = bench.peer(dlib_hog, folder, threads=1).json
    bench.compare("train --detector, 100 photographs with boxes", training.seconds, theirs["training"], "dlib", 1)
    bench.figure("  memory", training.megabytes, "MB")
    bench.compare("detect, 70 photographs", searching.seconds, theirs["searching"], "dlib", 1)
    scores = bench.hfm(*search, "--truth", folder / "test.csv").json
    bench.figure("  mean average precision", scores["mean_average_precision"], least=0.93)
