"""The commands and the Python in the manual run as they stand, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_examples_run(hfm, request, tmp_path, page):
    environment = {**os.environ, "PATH": f"{hfm.path.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if any("HFM_DATA" in code for _, code in blocks(page)):
        environment["HFM_DATA"] = str(request.getfixturevalue("data"))
    if any("HFM_NETWORKS" in code for _, code in blocks(page)):
        environment["HFM_NETWORKS"] = str(request.getfixturevalue("networks"))
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    for language, code in blocks(page):
        command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
