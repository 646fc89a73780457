"""What our own reader of plain PNG files gains over libpng, in a whole command."""

import io
import shutil
import tarfile
from pathlib import Path

from PIL import Image

from benchmarks.harness import Bench


def write_archive(path: Path, pictures: list[Image.Image], count: int, for_libpng: bool) -> Path:
    """A file with an EXIF block goes to libpng. This one says "upright", so the pixels are equal."""
    exif = Image.Exif()
    exif[0x112] = 1
    files = []
    for picture in pictures:
        file = io.BytesIO()
        picture.save(file, "PNG", exif=exif if for_libpng else None)
        files.append(file.getvalue())
    with tarfile.open(path, "w") as tar:
        for number in range(count):
            member = tarfile.TarInfo(f"class{number % 2}/{number:06}.png")
            member.size = len(files[number % len(files)])
            tar.addfile(member, io.BytesIO(files[number % len(files)]))
    return path


def run(bench: Bench) -> None:
    photographs = [Image.open(path) for path in sorted((bench.data / "scenes/test").glob("*.jpg"))[:20]]
    model, output = bench.work / "model.hfm", bench.work / "features"
    training = ["train", bench.data / "benchmark/objects/train.tar", "--preset=bax2007", "--set=head.kind=none"]
    bench.hfm(*training, "--set=learn.rounds=5", "-o", model)
    for name, pictures, count, target in (
        ("481x321 colour", [each.convert("RGB") for each in photographs], 400, 1.5),
        ("481x321 grey", [each.convert("L") for each in photographs], 1000, 1.5),
        ("64x64 grey", [each.convert("L").resize((64, 64)) for each in photographs], 10_000, None),
    ):
        seconds = []
        for for_libpng in (False, True):
            archive = write_archive(bench.work / "images.tar", pictures, count, for_libpng)
            seconds.append(bench.hfm("extract", archive, "--model", model, "-o", output, repeats=3).seconds)
            shutil.rmtree(output)
        bench.compare(f"extract, {count:,} {name} PNG images", seconds[0], seconds[1], "libpng", target)
