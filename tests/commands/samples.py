"""Small images, archives and models for the tests of reading."""

import csv
import io
import tarfile
import zipfile

import numpy as np
from PIL import Image


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, kind, **options)
    return buffer.getvalue()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def write_folder(path, members):
    for name, data in members.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def write_tar(path, members, **options):
    """A member that is a pair of a type and a target becomes a link."""
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w", **options) as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                member.type, member.linkname = data
                data = b""
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def rows_of(path):
    with open(path, newline="", encoding="utf-8", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def features_in(folder):
    """The rows that `extract` wrote, by id."""
    rows = np.concatenate([np.load(path) for path in sorted(folder.glob("features-*.npy"))])
    ids = [row["id"] for row in rows_of(folder / "index.csv")]
    assert len(ids) == len(set(ids)) == len(rows)
    return dict(zip(ids, rows, strict=True))


def bytes_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def train_quickly(hfm, source, model, *settings):
    """The thesis's network with random profiles and, unless the settings say otherwise, no head."""
    quick = ["layer1.profiles=random", "layer2.profiles=random", "head.kind=none", "views.count=20"]
    hfm("train", source, "-o", model, "--preset", "bax2007", *[f"--set={setting}" for setting in (*quick, *settings)])
    return model
