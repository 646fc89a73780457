#!/usr/bin/env python3
"""Checks the layers of src/hfm: what each folder may include, and that the core touches memory alone."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_FILES = 35
# The only folders that may see each of these.
CONFINED = {
    "mpi.h": {"mpi"},
    "hfm/mpi/": {"mpi", "cli"},
    "omp.h": {"parallel"},
    "hwy/": {"kernels", "box_kernels"},
    "immintrin.h": {"kernels"},
    "CLI/": {"cli"},
    **dict.fromkeys(("png.h", "spng.h", "jpeglib.h", "tiffio.h", "webp/", "gif_lib.h"), frozenset({"codecs"})),
}
# Paths, streams, signals and the state of the process.
NOT_IN_CORE = re.compile(
    r"<(filesystem|fstream|iostream|cstdio|stdio\.h|fcntl\.h|sys/stat\.h|csignal|signal\.h)>"
    r"|\bstd::(filesystem|[io]?fstream|cout|cerr|clog|cin|exit)\b"
    r"|\b(Path|FILE|stdout|stderr)\b|\b(fmt::print|printf|puts|fopen|setenv|mallopt)\("
)


def layers() -> dict[str, list[str]]:
    """The folders of each library, in the order of the build."""
    found = re.findall(r"^set\((\w+)_folders (.*)\)", (ROOT / "src/CMakeLists.txt").read_text(), re.MULTILINE)
    return {name: folders.split() for name, folders in found} | {"interfaces": ["cli", "python"]}


def faults_in(path: Path, order: list[str], in_core: bool) -> list[str]:
    folder, text = path.parent.name, path.read_text()
    faults = []
    for name in re.findall(r'^#include ["<](.*)[">]', text, re.MULTILINE):
        upward = name.startswith("hfm/") and order.index(name.split("/")[1]) > order.index(folder)
        if upward or any(name.startswith(start) and folder not in owners for start, owners in CONFINED.items()):
            faults.append(f"may not include {name}")
    if in_core:
        code = re.sub(r'//.*|"(?:[^"\\\n]|\\.)*"', "", text)
        faults += [f"is in the core, so it may not use {match[0]}" for match in NOT_IN_CORE.finditer(code)]
    return [f"{path.relative_to(ROOT)} {fault}" for fault in faults]


def main() -> int:
    parts = layers()
    order = [folder for folders in parts.values() for folder in folders]
    faults = []
    for folder in sorted((ROOT / "src/hfm").iterdir()):
        files = sorted([*folder.glob("*.h"), *folder.glob("*.cpp")])
        if folder.name not in order:
            faults.append(f"src/CMakeLists.txt does not list {folder.name}")
            continue
        if len(files) > MOST_FILES:
            faults.append(f"{folder.name} has {len(files)} files; split it by subject")
        for path in files:
            faults += faults_in(path, order, folder.name in parts["core"])
    print("\n".join(faults), end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
