"""report.html, as a real browser lays it out."""

import html
import json
import re
import shutil
import subprocess

import pytest
from sweeps import rows, write_shapes_job

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

HOSTILE = "<img src=x onerror=alert(1)> & \"'</td>"
PROBE = """<iframe src="out/report.html" width="{width}" height="800" onload="look(this.contentWindow)"></iframe>
<script>
function look(view) {{
  const all = (selector) => [...view.document.querySelectorAll(selector)];
  const outside = (element) => {{
    const box = element.getBoundingClientRect(), frame = element.ownerSVGElement.getBoundingClientRect();
    return box.left < frame.left - 1 || box.right > frame.right + 1 ||
           box.top < frame.top - 3 || box.bottom > frame.bottom + 1;
  }};
  document.body.textContent = JSON.stringify({{
    title: all("h1")[0].textContent,
    table: all("tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
    marked: all("tr.marked").length,
    error_bars: all("svg.lines .error").length,
    heat_cells: all("svg.heat rect").length,
    crowded_names: all("svg.heat .tick[transform]").map((name) => name.getBoundingClientRect())
      .filter((box, place, boxes) => place > 0 && box.left < boxes[place - 1].right + 3).length,
    picture_widths: all("img").map((image) => image.naturalWidth),
    cut_off: all("svg text, svg circle").filter(outside).map((element) => element.outerHTML),
    fetched: view.performance.getEntriesByType("resource").length + all("script, link").length,
    overflow: view.document.documentElement.scrollWidth - view.document.documentElement.clientWidth,
  }});
}}
</script>"""


def browse(folder, width):
    probe = folder / "probe.html"
    probe.write_text("<body>" + PROBE.format(width=width))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *options, *offline, f"--user-data-dir={folder / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.mark.parametrize("width", [1280, 400])
def test_the_report_shows_the_results(hfm, tmp_path, width):
    job = write_shapes_job(tmp_path)
    job.write_text(f"{job.read_text()}[split]\nvalidation = 0.3\n[[cases]]\nname = {json.dumps(HOSTILE)}\n")
    hfm("run", job, "-o", tmp_path / "out", "--set", f"title={HOSTILE}")
    page = browse(tmp_path, width)
    summary = rows(tmp_path / "out/summary.csv")
    assert page["title"] == HOSTILE
    assert [row[:3] for row in page["table"]] == [[row["layer2.planes"], row["head.kind"], HOSTILE] for row in summary]
    for shown, row in zip(page["table"], summary, strict=True):
        assert float(shown[4].split()[0]) == pytest.approx(float(row["accuracy_mean"]), abs=6e-4)
    assert page["marked"] == 1
    spreads = [float(row[name]) for row in summary for name in ("accuracy_std", "validation_accuracy_std")]
    assert page["error_bars"] == sum(spread > 0 for spread in spreads) > 0
    assert page["heat_cells"] == 12
    assert len(page["picture_widths"]) == 4
    assert min(page["picture_widths"]) > 0
    assert (page["cut_off"], page["fetched"], page["overflow"]) == ([], 0, 0)


def test_the_names_of_a_large_heat_map_stand_apart(hfm, tmp_path):
    lines = [f"{i % 40 + i / 100},W{i % 40 + 10}" for i in range(120)]
    (tmp_path / "points.csv").write_text("\n".join(["x,label", *lines]))
    hfm("annd", tmp_path / "points.csv", "-o", tmp_path / "out")
    page = browse(tmp_path, 1280)
    assert (page["heat_cells"], page["crowded_names"], page["cut_off"]) == (40 * 39, 0, [])
