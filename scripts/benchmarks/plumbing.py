"""What the zip and gzip readers of our own gain in a whole `extract`, against libzip and zlib's gzseek."""

import io
import shutil
import subprocess
import tarfile
import zipfile

from PIL import Image

from benchmarks.harness import Bench, Run

MEMBERS = 200_000


def run(bench: Bench) -> None:
    build = ["cmake", "--build", str(bench.build), "--target", "plumbing_benchmark"]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)  # It needs libzip.
    objects, model, output = bench.data / "benchmark/objects", bench.work / "model.hfm", bench.work / "features"
    sizes = {"input": 32, "layer1": 16, "layer2": 4}
    settings = [f"--set={key}.{side}={size}" for key, size in sizes.items() for side in ("width", "height")]
    quick = ["--preset=bax2007", "--set=head.kind=none", "--set=learn.rounds=5"]
    bench.hfm("train", objects / "train.tar", *quick, *settings, "-o", model)

    files = []
    with tarfile.open(objects / "test.tar") as tar:
        for member in filter(None, map(tar.extractfile, tar.getmembers()[:100])):
            Image.open(member).convert("L").resize((32, 32)).save(file := io.BytesIO(), "PNG")
            files.append(file.getvalue())
    with zipfile.ZipFile(bench.work / "images.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(MEMBERS):
            archive.writestr(f"class{number % 20}/{number:08}.png", files[number % len(files)])

    def extract(reader: str, source: object) -> Run:
        result = bench.process([bench.build / "bin/plumbing_benchmark", reader, model, source, output], threads=2)
        shutil.rmtree(output)
        return result

    for name, source, library in (
        (f"extract, a zip file of {MEMBERS:,} PNG images", bench.work / "images.zip", "libzip"),
        ("extract, MNIST's gzip array", bench.data / "mnist/train-images-idx3-ubyte.gz", "gzseek"),
    ):
        ours, theirs = (
            min((extract(reader, source) for _ in range(2)), key=lambda r: r.seconds) for reader in ("own", "library")
        )
        bench.compare(name, ours.seconds, theirs.seconds, library, 1.5)
        bench.figure(f"  memory with {library}, against {ours.megabytes:.0f} MB", theirs.megabytes, "MB")
