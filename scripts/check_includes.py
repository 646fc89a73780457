#!/usr/bin/env python3
"""Checks that each folder of src/ includes only those above it in docs/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The only folder that may see each of these.
CONFINED = {"mpi.h": "parallel", "omp.h": "parallel", "hwy/": "kernels", "immintrin.h": "kernels", "CLI/": "cli"}


def main() -> int:
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    faults = []
    for path in sorted([*ROOT.glob("src/*/*.h"), *ROOT.glob("src/*/*.cpp")]):
        folder = path.parent.name
        for name in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
            top = name.split("/")[0]
            upward = top in order and "/" in name and order.index(top) > order.index(folder)
            if upward or any(name.startswith(start) and folder != owner for start, owner in CONFINED.items()):
                faults.append(f"{path.relative_to(ROOT)} may not include {name}")
    print("\n".join(faults), end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
