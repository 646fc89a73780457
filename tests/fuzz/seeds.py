"""Writes the fuzzers' first inputs: seeds.py TARGET FOLDER PROGRAM."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/commands"))
from samples import encoded, noise, write_folder, write_tar, write_zip  # noqa: E402


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def npy_seeds():
    arrays = [
        noise(*shape).astype(kind)
        for shape in [(4,), (2, 3, 4), (2, 3, 2, 2)]
        for kind in ["B", "?", ">i2", "e", "d", "q"]
    ]
    arrays += [noise(2, 3, 4), np.asfortranarray(noise(2, 2, 5, 3)), np.eye(3), np.array(["é", "ab"]), np.array([b"a"])]
    bundles = []
    for save in (np.savez, np.savez_compressed):
        save(buffer := io.BytesIO(), x=noise(2, 3, 4), y=noise(2))
        bundles.append(buffer.getvalue())
    return [*map(npy, arrays), gzip.compress(npy(arrays[0])), *bundles]


def idx_seeds():
    files = [
        bytes([0, 0, code, len(shape)]) + struct.pack(f">{len(shape)}I", *shape) + noise(*shape).astype(kind).tobytes()
        for code, kind in {8: "B", 9: "b", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items()
        for shape in [(4,), (2, 3, 4), (1, 2, 2, 3)]
    ]
    return [*files, gzip.compress(files[1])]


def image_seeds():
    picture = Image.fromarray(noise(9, 11, 4))
    exif = Image.Exif()
    exif[0x112] = 6
    modes = {
        "PNG": "1 L LA P RGB RGBA",
        "JPEG": "L RGB CMYK",
        "BMP": "1 P RGB RGBA",
        "PPM": "1 L RGB",
        "WEBP": "RGB RGBA",
        "GIF": "L P RGBA",
    }
    modes["TIFF"] = "1 L LA P RGB RGBA CMYK I F"
    files = [encoded(picture.convert(mode), kind) for kind in modes for mode in modes[kind].split()]
    files += [encoded(picture.convert("RGB"), kind, exif=exif) for kind in ("PNG", "JPEG", "WEBP", "TIFF")]
    files += [encoded(noise(3, 4).astype(np.uint16) * 9, kind) for kind in ("PNG", "TIFF")]
    files += [encoded(picture, "TIFF", compression="tiff_lzw"), b"P1 2 1 01", b"P2 2 1 999 1 2", b"P5 1 1 999 ab"]
    files.append(encoded(picture.resize((20, 20)), "GIF", save_all=True, append_images=[picture], comment="c", loop=0))
    files.append(encoded(noise(3, 4), "TIFF", description="ImageJ=1\nimages=2\n") + bytes(12))
    for bits, packing in [(8, 1), (4, 2)]:
        header = struct.pack("<I4xIIiiHHI20x", 0, 62, 40, 4, 2, 1, bits, packing)
        files.append(b"BM" + header + bytes(range(8)) + b"\2\1\0\2\1\0\0\0\0\4\1\0\1\0\0\1")
    return files


def archive_seeds(scratch):
    page = Image.fromarray(noise(2, 2))
    members = {"w/a/1.pgm": b"P2 1 1 9 5", "w/a/1.cls": b"3", "w/b/" + "n" * 100: encoded(page)}
    members["w/b/2.tif"] = encoded(page, "TIFF", save_all=True, append_images=[page])
    links = {"w/a/2.pgm": (tarfile.SYMTYPE, "1.pgm"), "w/b/3.pgm": (tarfile.LNKTYPE, "w/a/2.pgm")}
    files = [write_tar(scratch / f"{kind}.tar", members | links, format=kind) for kind in (1, 2)]
    files += [write_tar(scratch / "a.tar.gz", members), write_zip(scratch / "a.zip", members)]
    files.append(write_zip(scratch / "b.zip", members, zipfile.ZIP_STORED))
    plain = files[0].read_bytes()
    return [*(path.read_bytes() for path in files), bz2.compress(plain), lzma.compress(plain)]


def table_seeds():
    table = "id,x,y,label\n1,0.5,2,a\n2,-1e3,3,b\n3,4,5,a\n4,6,7,b\n"
    texts = [table, table.replace(",", "\t"), "Title\r\n\r\n" + table.replace(",", ";").replace(".", ",")]
    texts += ['\ufeff,x,"a ""b"""\n0,1,"c\nd"\n1,2,e\n', "1,2,0\n3,4,1\n5,6,0\n7,8,1\n", "a\nb\n\nc\n"]
    return [text.encode() for text in texts] + [table.encode("utf-16")]


def labels_seeds():
    texts = ["a/1.png 0\nb/1.png 1\n007.jpg golden retriever\n", "id,label,group\n7,NA,g\ncat.3,1.0,g\n", "x\ny\n\nz\n"]
    texts += [
        "filename, cat, dog\n007.jpg, 1, 0\na\\1.png, 0, 1\n",
        "# list\n7 0 1\n8 1 0\n",
        ",0\n0,a\n1,b\n2,a\n3,b\n",
    ]
    return [text.encode() for text in texts]


def model_seeds(scratch, program):
    """Members joined as tests/fuzz/model.cpp splits them, and one real file."""
    source = write_folder(scratch / "images", {f"{i % 2}/{i}.png": encoded(noise(8, 8, seed=i)) for i in range(6)})
    tiny = ["input.width=8", "input.height=8", "views.count=8", "layer1.width=4", "layer1.height=4", "head.units=2"]
    tiny += [f"layer{n}.{setting}" for n in (1, 2) for setting in ("planes=2", "size=3", "profiles=random")]
    for head in ("none", "tvtu", "cvtu", "rbf", "ldf", "kernel", "vpl", "correlation"):
        model = scratch / f"{head}.hfm"
        settings = [f"--set={setting}" for setting in (*tiny, f"head.kind={head}")]
        subprocess.run(
            [program, "train", source, "-o", model, "--preset=bax2007", *settings], capture_output=True, check=True
        )
        with zipfile.ZipFile(model) as archive:
            yield b"\n====\n".join(name.encode() + b"\n" + archive.read(name) for name in archive.namelist())
    yield model.read_bytes()


def boxes_seeds(scratch):
    """Each begins with the number of its file's name in tests/fuzz/boxes.cpp."""
    voc = "<annotation><filename>0.png</filename><size><width>64</width><height>48</height></size><object>"
    voc += "<name>a</name><difficult>1</difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>9</xmax><ymax>8</ymax>"
    voc += "</bndbox></object></annotation>"
    cvat = '<annotations><image name="0"><box label="a" xtl="1" ytl="2" xbr="9" ybr="8" rotation="9"/>'
    cvat += '<polygon label="b" points="1,2;3,4;5,1"/></image></annotations>'
    coco = '{"images": [{"id": "x", "file_name": "0", "width": 64}], "categories": [{"id": 1, "name": "a"}],'
    coco += '"annotations": [{"image_id": "x", "category_id": 1, "bbox": [1, "2", 3, 4], "segmentation": [[1, 2]]}]}'
    texts = [(0, "image,label,x,y,width,height\n0,a,1,2,3,4\n1,,,,,\n"), (0, "0.png,1,2,3,4,a\n"), (1, coco), (2, voc)]
    texts += [(2, cvat), (3, "1 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.4 0.1 0.4 0.5\n"), (4, "a\nb\n"), (5, "0\n1 -1\n")]
    texts.append((7, "path: .\ntrain: [images]\nval: labels\nnames:\n  0: a\n"))
    packed = write_zip(scratch / "a.zip", {"Annotations/0.xml": voc.encode()}, zipfile.ZIP_STORED)
    return [bytes([number]) + text.encode() for number, text in texts] + [b"\6" + packed.read_bytes()]


def job_seeds():
    return [path.read_bytes() for path in sorted((ROOT / "jobs").rglob("*.toml"))]


def main():
    target, folder, program = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    with tempfile.TemporaryDirectory() as scratch:
        makers = {"npy": npy_seeds, "idx": idx_seeds, "image": image_seeds, "table": table_seeds, "job": job_seeds}
        makers["boxes"] = lambda: boxes_seeds(Path(scratch))
        makers["labels"] = labels_seeds
        makers["archive"] = lambda: archive_seeds(Path(scratch))
        makers["model"] = lambda: model_seeds(Path(scratch), program)
        write_folder(folder, {f"seed-{number}": data for number, data in enumerate(makers[target]())})


if __name__ == "__main__":
    main()
