"""Images and archives that other programs wrote read as a viewer shows them, each exactly once."""

import collections
import io
import os
import shutil
import struct
import subprocess
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import encoded, features_in, noise, rows_of, train_quickly, write_folder, write_tar, write_zip

WIDTH, HEIGHT = 48, 32


def model_of_size(hfm, folder, width, height, *settings):
    source = write_folder(folder / "one", {"a.png": encoded(noise(8, 8))})
    sizes = [f"input.width={width}", f"input.height={height}", "layer1.width=1", "layer1.height=1"]
    settings = ("input.least_levels=0", *settings)  # Some public 16-bit files look black in a viewer too.
    return train_quickly(
        hfm, source, folder / f"{width}x{height}.hfm", "input.color=rgb", "views.count=1", *sizes, *settings
    )


@pytest.fixture(scope="module")
def model(hfm, tmp_path_factory):
    return model_of_size(hfm, tmp_path_factory.mktemp("model"), WIDTH, HEIGHT)


@pytest.fixture
def read(hfm, model, tmp_path):
    """The pixels of a source as height x width x 3, and the reasons why other images were left out, by id."""

    def run(source, *options, model=model, ranks=None):
        out = Path(tempfile.mkdtemp(dir=tmp_path))
        counts = hfm(
            "extract", source, "--model", model, "--layer=0", "--max-unreadable=1", "-o", out, *options, ranks=ranks
        )
        pixels = {name: planes.transpose(1, 2, 0) for name, planes in features_in(out).items()}
        left_out = rows_of(out / "unreadable.csv") if counts["unreadable"] else []
        assert (counts["images"], counts["unreadable"]) == (len(pixels), len(left_out))
        return pixels, {row["id"]: row["reason"] for row in left_out}

    return run


def as_shown(file, page=1):
    """Pillow's picture: upright, on black, and with 16 bits scaled."""
    with Image.open(file) as stored:
        stored.seek(page - 1)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):
        deep = np.asarray(image)
        return np.dstack([np.where(deep == image.info.get("transparency"), 0, deep / 257)] * 3)
    black = Image.new("RGBA", image.size, "black")
    return np.array(Image.alpha_composite(black, image.convert("RGBA")).convert("RGB"), np.int16)


def smooth(width=WIDTH, height=HEIGHT):
    return Image.merge("RGBA", [Image.fromarray(noise(5, 7, seed=i)).resize((width, height)) for i in range(4)])


def test_public_files_of_many_kinds_match_pillow(hfm, read, data, tmp_path):
    root = data / "formats"
    files = [path for path in root.glob("*/*") if path.suffix not in ("", ".txt", ".LICENSE", ".README")]
    # Where Pillow is wrong or gives up, another file of the same suite holds the same picture.
    twins = {"pal4rle.bmp": "pal4.bmp", "rgb32bf.bmp": "rgb24.bmp"}
    shown = {}
    for path in files:
        twin = path.with_name(twins.get(path.name, path.name))
        with Image.open(twin) as image:
            for page in range(1, 1 + (image.n_frames if image.format == "TIFF" else 1)):
                shown[str(path.relative_to(root)) + (f"#{page}" if page > 1 else "")] = as_shown(twin, page)
    # Pillow does not scale the transparent grey of this 4-bit file, which is white.
    shown["pngsuite/tbbn0g04.png"] %= 255
    pixels, left_out = read(root)
    assert len(files) > 200
    assert (set(pixels), left_out) == (set(shown), {})

    by_size = collections.defaultdict(list)
    for name, picture in shown.items():
        by_size[picture.shape[1::-1]].append(name)

    def errors_at(size):
        paths = "\n".join(["path", *{name.split("#")[0] for name in by_size[size]}])
        folder = write_folder(tmp_path / str(size), {"list.csv": paths.encode()})
        pixels, _ = read(folder / "list.csv", "--root", root, model=model_of_size(hfm, folder, *size))
        return [(np.abs(pixels[name] - shown[name]).mean(dtype=np.float32), name) for name in by_size[size]]

    with ThreadPoolExecutor(8) as pool:  # The commands mostly wait for the disk.
        worst, name = max(max(errors) for errors in pool.map(errors_at, by_size))
    assert worst < 0.5, name


def test_every_mode_and_orientation_that_pillow_writes(read, tmp_path):
    modes = {"png": "1 L LA P RGB RGBA", "jpeg": "L RGB CMYK", "bmp": "1 L P RGB", "ppm": "1 L RGB", "webp": "RGB RGBA"}
    modes["tiff"] = "1 L LA P RGB RGBA CMYK"
    files = {f"{mode}.{kind}": encoded(smooth().convert(mode), kind) for kind in modes for mode in modes[kind].split()}
    files["progressive.JPG"] = encoded(smooth().convert("RGB"), "JPEG", progressive=True)
    files["really-a-jpeg.png"] = files["really-a-jpeg.dat"] = files["RGB.jpeg"]
    files["lzw.tif"] = encoded(smooth(), "TIFF", compression="tiff_lzw")
    for interlace in (False, True):
        files[f"{interlace}.gif"] = encoded(smooth().convert("RGB"), "GIF", interlace=interlace)
    files["clear.gif"] = encoded(smooth().convert("RGB").quantize(8), "GIF", transparency=3)
    files["moving.gif"] = encoded(smooth().convert("L"), "GIF", save_all=True, append_images=[smooth().rotate(90)])
    for kind in ("png", "tiff"):
        files[f"deep.{kind}"] = encoded(noise(HEIGHT, WIDTH).astype(np.uint16) * 250, kind)
    shown = {name: as_shown(io.BytesIO(file)) for name, file in files.items()}
    for orientation in range(2, 9):
        stored = smooth(*((HEIGHT, WIDTH) if orientation >= 5 else (WIDTH, HEIGHT))).convert("RGB")
        exif = Image.Exif()
        exif[0x112] = orientation
        for kind in ("png", "jpeg", "webp"):
            files[f"{orientation}.{kind}"] = encoded(stored, kind, exif=exif)
            shown[f"{orientation}.{kind}"] = as_shown(io.BytesIO(files[f"{orientation}.{kind}"]))
        for mode in ("RGB", "CMYK"):
            files[f"{orientation}-{mode}.tif"] = encoded(stored.convert(mode), "TIFF", exif=exif)
            shown[f"{orientation}-{mode}.tif"] = shown[f"{orientation}.png"]
    for name, white in [("fractions.tif", 1), ("floats.tif", 255)]:
        files[name] = encoded(noise(HEIGHT, WIDTH) * np.float32(white / 255), "TIFF")
        shown[name] = noise(HEIGHT, WIDTH, 1)

    pixels, left_out = read(write_folder(tmp_path / "images", files))
    assert left_out == {}
    assert [name for name in files if np.abs(pixels[name] - shown[name].astype(float)).mean() > 0.5] == []


@pytest.mark.parametrize("fit", ["stretch", "pad", "crop"])
def test_a_large_jpeg_decoded_small_shows_the_same(hfm, read, tmp_path, fit):
    files = {}
    for orientation, side in enumerate([201, 401, 801, 797, 403, 409, 833, 205], 1):
        exif = Image.Exif()
        exif[0x112] = orientation
        jpeg = encoded(smooth(side + 32, side).convert("RGB"), "JPEG", exif=exif, subsampling=0)
        files[f"{orientation}.jpg"] = jpeg
        files[f"{orientation}.ppm"] = encoded(as_shown(io.BytesIO(jpeg)).astype(np.uint8), "PPM")
    model = model_of_size(hfm, tmp_path, WIDTH, HEIGHT, f"input.fit={fit}")
    pixels, _ = read(write_folder(tmp_path / "images", files), model=model)
    errors = [np.abs(pixels[f"{i}.jpg"] - pixels[f"{i}.ppm"].astype(float)).mean() for i in range(1, 9)]
    assert max(errors) < 0.6


def test_cut_and_foreign_files_are_named_with_the_cause(hfm, model, read, tmp_path):
    picture = Image.fromarray(noise(HEIGHT, WIDTH, 3))
    whole = {kind: encoded(picture, kind) for kind in ("jpeg", "png", "tiff", "webp", "gif", "bmp", "ppm")}
    whole["progressive.jpg"] = encoded(picture, "JPEG", progressive=True)
    cut = {
        f"{share}.{kind}": file[: int(len(file) * share)] for kind, file in whole.items() for share in (0.3, 0.6, 0.98)
    }
    cut["between-scans.jpg"] = whole["progressive.jpg"][: whole["progressive.jpg"].rindex(b"\xff\xda")]
    cut["closed-early.jpg"] = cut["0.6.jpeg"] + b"\xff\xd9"
    good = {"no-end-marker.jpg": whole["jpeg"][:-2], "trailer.jpg": whole["jpeg"] + b"more"}
    other = {"a.psd": b"8BPS....", "a.nef": whole["tiff"], "empty.png": b"", "page.jpg": b"<html>"}
    source = write_folder(tmp_path / "images", cut | good | other)
    pixels, left_out = read(source)
    assert set(pixels) == set(good)
    assert [name for name in cut if "cut short" not in left_out[name]] == []
    assert "Photoshop format is not read" in left_out["a.psd"]
    assert ".nef format is not read" in left_out["a.nef"]
    assert "--max-unreadable" in hfm.refusal("extract", source, "--model", model, "-o", tmp_path / "out")


@pytest.mark.parametrize("pack", ["folder", "a.tar", "a.tar.gz", "a.zip"])
def test_each_page_of_a_tiff_is_an_image(read, tmp_path, pack):
    pages = [Image.new("L", (WIDTH, HEIGHT), value) for value in (10, 20, 30)]
    stack = encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    write = {"folder": write_folder, "a.zip": write_zip}.get(pack, write_tar)
    pixels, left_out = read(write(tmp_path / pack, {"stack.tif": stack, "misnamed.png": stack}))
    assert {name: image.mean() for name, image in pixels.items()} == {
        "stack.tif": 10,
        "stack.tif#2": 20,
        "stack.tif#3": 30,
    }
    assert "3 pages" in left_out["misnamed.png"]


@pytest.mark.parametrize("layout", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_and_links_in_tar_files(read, tmp_path, layout):
    long = "é" * 40 + "/" + "n" * 90 + ".png"
    members = {"./" + long: encoded(noise(4, 4)), "b/blob": encoded(noise(4, 4, seed=1))}
    members |= {"b/hard.png": (tarfile.LNKTYPE, "./b/blob"), "c/soft.png": (tarfile.SYMTYPE, "../b/hard.png")}
    members |= {"c/lost.png": (tarfile.SYMTYPE, "../../elsewhere.png"), "d.png": (tarfile.DIRTYPE, "")}
    pixels, left_out = read(write_tar(tmp_path / "a.tar", members, format=layout))
    assert list(pixels) == [long, "b/blob", "b/hard.png", "c/soft.png"]
    assert (pixels["c/soft.png"] == pixels["b/blob"]).all()
    assert "link" in left_out.pop("c/lost.png")
    assert left_out == {}


def test_damaged_and_oversized_zip_members_are_left_out(read, tmp_path):
    image = encoded(noise(4, 4))
    path = write_zip(tmp_path / "a.zip", {"changed.png": image, "good.png": image}, zipfile.ZIP_STORED)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("bzip2.png", image, zipfile.ZIP_BZIP2)
        archive.writestr("huge.png", image, zipfile.ZIP_DEFLATED)
        archive.getinfo("huge.png").file_size = 1 << 40
    path.write_bytes(path.read_bytes().replace(b"IEND", b"IENd", 1))
    pixels, left_out = read(path)
    assert list(pixels) == ["good.png"]
    assert "checksum" in left_out["changed.png"]
    assert "only deflate" in left_out["bzip2.png"]
    assert "past the limit" in left_out["huge.png"]


def numbered(number):
    return b"P6 1 1 255\n" + number.to_bytes(3, "big")


def numbers_in(pixels):
    return [int.from_bytes(image[0, 0].tobytes(), "big") for image in pixels.values()]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """1,000 numbered images in 200 uneven shards of all kinds, of which the first holds half and some are empty."""
    folder = tmp_path_factory.mktemp("shards")
    ends = [0, 500, *sorted(np.random.default_rng(1).integers(500, 1000, 198).tolist()), 1000]
    for shard in range(200):
        members = {f"{number % 3}/{number}.ppm": numbered(number) for number in range(ends[shard], ends[shard + 1])}
        ending = ("tar", "tar.gz", "zip")[shard % 3]
        (write_zip if ending == "zip" else write_tar)(folder / f"shard-{shard}.{ending}", members)
    return folder


@pytest.mark.parametrize("ranks", [None, 2, 3])
def test_every_image_is_read_exactly_once(read, shards, ranks):
    assert numbers_in(read(shards / "shard-*", ranks=ranks)[0]) == list(range(1000))
    if ranks == 3:
        assert numbers_in(read(shards / "shard-0.tar", ranks=ranks)[0]) == list(range(500))


def test_many_shards_need_few_open_files(hfm, model, shards, tmp_path):
    command = hfm.command("extract", shards, "--model", model, "-o", tmp_path / "out", "--threads=2")
    subprocess.run(["sh", "-c", 'ulimit -n 24; exec "$@"', "sh", *command], check=True, capture_output=True)
    assert len(features_in(tmp_path / "out")) == 1000


def test_a_cut_shard_is_named_by_whichever_rank_finds_it(hfm, model, shards, tmp_path):
    cut = shutil.copy(shards / "shard-0.tar", tmp_path / "cut.tar")
    os.truncate(cut, 100 * 1024)
    line = hfm.refusal("extract", shards, cut, "--model", model, "-o", tmp_path / "out", ranks=2)
    assert "cut.tar: the tar file is cut short" in line
    assert not (tmp_path / "out").exists()


def test_training_takes_the_range_of_a_12_bit_camera(hfm, read, tmp_path):
    ramp = np.linspace(0, 4095, WIDTH * HEIGHT).reshape(HEIGHT, WIDTH).astype(np.uint16)
    source = write_folder(tmp_path / "images", {"bright.png": encoded(ramp), "dim.tif": encoded(ramp // 4, "TIFF")})
    model = train_quickly(hfm, source, tmp_path / "deep.hfm", f"input.width={WIDTH}", f"input.height={HEIGHT}")
    assert [image.max() for image in read(source, model=model)[0].values()] == [255, 64]
    assert read(source / "dim.tif", model=model)[0].popitem()[1].max() == 64


def plain_tiff(values, description="", extras=(), photometric=1, link=0):
    """One directory, and then the values of height x width x bands."""
    height, width, bands = values.shape
    text = description.encode().ljust(120, b"\0") + struct.pack("<4H", *(*extras, 0, 0, 0, 0)[:4])
    tags = {256: width, 257: height, 258: 8 * values.itemsize, 262: photometric, 273: 328, 277: bands, 278: height}
    tags |= {279: values.nbytes, 339: "uif".index(values.dtype.kind) + 1}
    entries = [(tag, 4, 1, value) for tag, value in tags.items()] + [(270, 2, 120, 200)]
    if extras:
        entries.append((338, 3, len(extras), 320 if len(extras) > 2 else 0))
    directory = struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *each) for each in sorted(entries))
    return (b"II*\0\x08\0\0\0" + directory + struct.pack("<I", link)).ljust(200, b"\0") + text + values.tobytes()


def test_tiff_files_as_scientific_programs_write_them(read, tmp_path):
    color, frames = noise(HEIGHT, WIDTH, 3), noise(3, HEIGHT, WIDTH, 1)
    grey, deep = frames[0], color.astype("u2") * 257
    cases = {
        "bands.tif": (plain_tiff(deep, extras=(0, 0)), color),
        "bands-alpha.tif": (plain_tiff(np.dstack([deep, deep[..., 0] | 65535]), extras=(0, 0, 2)), color),
        "dangling.tif": (plain_tiff(grey, link=328 + grey.size), grey),
        "darkness-integers.tif": (plain_tiff(grey.astype("u4") * 257, photometric=0), 255 - grey),
        "darkness-floats.tif": (plain_tiff(grey.astype("f4"), photometric=0), 255 - grey),
        "darkness-fractions.tif": (plain_tiff(grey / 255, photometric=0), 255 - grey),
        "longs.tif": (plain_tiff(grey.astype("i8")), grey),
    }
    files, shown = ({name: case[part] for name, case in cases.items()} for part in (0, 1))
    stacks = {"imagej.tif": "ImageJ=1.54f\nimages=3\n", "tifffile.tif": '{"shape": [3, 32, 48], "truncated": true}'}
    for name, description in stacks.items():
        files[name] = plain_tiff(grey, description) + frames[1:].tobytes()
        shown |= dict(zip([name, f"{name}#2", f"{name}#3"], frames, strict=True))

    page = Image.fromarray(grey[..., 0])
    pages = {"save_all": True, "append_images": [page, page]}
    jpeg = encoded(page, "TIFF", compression="jpeg")
    refused = {
        "channels.tif": (encoded(page, "TIFF", description="ImageJ=1\nimages=3\nchannels=3", **pages), "3 channels"),
        "ome.tif": (encoded(page, "TIFF", description='<OME><Pixels SizeC="3"/></OME>', **pages), "3 channels"),
        "cut-frames.tif": (files["imagej.tif"][:-9], "cut short"),
        "cut-stack.tif": (encoded(page, "TIFF", compression="tiff_lzw", **pages)[:-900], "cut short"),
        "jpeg.tif": (jpeg[:300] + b"\xff\xd9" + jpeg[302:], "damaged"),
    }
    pixels, left_out = read(write_folder(tmp_path / "tiff", files | {name: each[0] for name, each in refused.items()}))
    assert set(pixels) == set(shown)
    assert [name for name in shown if (pixels[name] != shown[name]).any()] == []
    assert [name for name, (_, cause) in refused.items() if cause not in left_out[name]] == []
