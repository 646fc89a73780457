import json
import os
import signal
import statistics
import subprocess

import pytest
from PIL import Image
from samples import encoded, noise, write_folder
from sweeps import rows, saved_cells, wait_until, write_shapes, write_shapes_job, write_toy_job


def start(hfm, *words, ranks=None):
    return subprocess.Popen(hfm.command(*words, ranks=ranks), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def counts(reply, *names):
    return tuple(reply[name] for name in names)


def test_each_cell_equals_train_and_classify_for_any_ranks(hfm, tmp_path):
    job = write_shapes_job(tmp_path)
    assert counts(hfm("run", job, "-o", tmp_path / "one"), "cells", "done", "failed", "computed") == (12, 12, 0, 12)
    hfm("run", job, "-o", tmp_path / "three", ranks=3)
    hfm("run", job, "-o", tmp_path / "shared", "--limit", 2, ranks=3)
    config = tmp_path / "config.toml"
    config.write_text(job.read_text().partition('"test"\n')[2].partition("[sweep]")[0])
    expected = {}
    for row in rows(tmp_path / "one/results.csv"):
        cell = (row["layer2.planes"], row["head.kind"], row["seed"])
        settings = ["--config", config, "--set", f"layer2.planes={cell[0]}", "--set", f"head.kind={cell[1]}"]
        model = tmp_path / "model.hfm"
        hfm("train", tmp_path / "train", "-o", model, "--force", "--preset", "bax2007", *settings, "--seed", cell[2])
        expected[cell] = hfm("classify", tmp_path / "test", "--model", model)["accuracy"]
    assert len(expected) == 12
    assert len(set(expected.values())) > 4
    for name, count in [("one", 12), ("three", 12), ("shared", 2)]:
        table = rows(tmp_path / name / "results.csv")
        assert len(table) == count
        for row in table:
            wanted = expected[row["layer2.planes"], row["head.kind"], row["seed"]]
            assert float(row["accuracy"]) == pytest.approx(wanted, abs=0.002)


def test_summary_and_saved_cells(hfm, tmp_path):
    hfm("run", write_toy_job(tmp_path, repeats=3), "-o", tmp_path / "out", "--seed", 5)
    table = rows(tmp_path / "out/results.csv")
    assert [row["seed"] for row in table] == ["5", "6", "7"] * 3
    for row in rows(tmp_path / "out/summary.csv"):
        values = [float(each["annd"]) for each in table if each["toy.distance"] == row["toy.distance"]]
        assert float(row["annd_mean"]) == pytest.approx(statistics.mean(values))
        assert float(row["annd_std"]) == pytest.approx(statistics.stdev(values))
    cell = json.loads(next((tmp_path / "out/cells").glob("*.json")).read_text())
    assert {"format", "version", "seed", "inputs", "finished", "seconds"} <= cell.keys()
    assert cell["settings"]["toy"]["points"] == 200


def test_a_dry_run_lists_the_cells_and_writes_nothing(hfm, tmp_path):
    done = hfm.run("run", write_toy_job(tmp_path), "-o", tmp_path / "out", "--dry-run")
    assert done.stdout.splitlines() == [f"toy.distance={d}, seed={s}" for d in (0, 1, 2) for s in (1, 2)]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"ldf"]', '"lfd"]', "line 20: head.kind must be one of"),
        ('test = "test"', 'test = "nowhere"', "nowhere"),
        ('test = "test"', 'test = "test/flat/0.png"', "has no labels"),
        ('test = "test"', "", "needs 'test'"),
        ("count = 60", "count = 2", "each of the 3 classes needs a view"),
        ("[views]", "[view]", "did you mean 'views.count'"),
        ("[views]", '[split]\nkind = "folds"\n[views]', "split.kind divides a 'source'"),
    ],
)
def test_the_whole_job_is_checked_first(hfm, tmp_path, old, new, cause):
    job = write_shapes_job(tmp_path)
    job.write_text(job.read_text().replace(old, new))
    assert cause in hfm.refusal("run", job, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_rerun_computes_only_what_is_missing(hfm, tmp_path):
    output = tmp_path / "out"
    hfm("run", write_toy_job(tmp_path), "-o", output)
    assert hfm("run", tmp_path / "toy.toml", "-o", output)["computed"] == 0
    job = write_toy_job(tmp_path, repeats=3, distances=(5, 0, 1, 2))
    assert counts(hfm("run", job, "-o", output), "done", "computed") == (12, 6)
    table = (output / "results.csv").read_text()
    damaged = next(output.glob("cells/*.json"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert counts(hfm("status", output), "done", "missing") == (11, 1)
    assert hfm("run", job, "-o", output)["computed"] == 1
    assert (output / "results.csv").read_text() == table
    damaged.write_text('{"format": 99, "version": "9.0"}')
    assert "written by hfm 9.0" in hfm.refusal("run", job, "-o", output)


def test_results_follow_the_content_of_the_data(hfm, tmp_path):
    words = ["run", write_shapes_job(tmp_path), "-o", tmp_path / "out", "--limit", 2]
    hfm(*words)
    image = tmp_path / "test/flat/0.png"
    image.touch()
    assert hfm(*words)["computed"] == 0
    times = image.stat()
    image.write_bytes((tmp_path / "test/upright/0.png").read_bytes())
    os.utime(image, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert hfm(*words)["computed"] == 2
    write_shapes(tmp_path / "train", 10, seed=3)
    assert hfm(*words)["computed"] == 2
    hfm(*words, "-o", tmp_path / "fresh", "--cache-size", 0)
    assert rows(tmp_path / "out/results.csv") == rows(tmp_path / "fresh/results.csv")


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("input.fit=stretch", "split.kind=even-odd"),
        ("input.fit=stretch", "test_views.noise=0"),
        ("split.per_class=0", "input.fit=stretch"),
    ],
)
def test_a_default_value_that_changes_the_work_makes_another_cell(hfm, tmp_path, before, added):
    write_shapes(tmp_path / "images", 4, seed=1)
    job = tmp_path / "job.toml"
    job.write_text('task = "annd"\ndata.source = "images"\n')
    words = ["run", job, "-o", tmp_path / "out", "--set", before]
    hfm(*words)
    assert hfm(*words, "--set", added)["computed"] == 1


def test_cells_of_a_release_that_computes_the_same_are_used_and_pointed_out(hfm, tmp_path):
    job, output = write_toy_job(tmp_path), tmp_path / "out"
    assert "come from hfm" not in hfm.run("run", job, "-o", output).stderr
    for cell in output.glob("cells/*.json"):
        cell.write_text(json.dumps(json.loads(cell.read_text()) | {"version": "9.0.1"}))
    done = hfm.run("run", job, "-o", output)
    assert "0 computed now" in done.stdout
    assert "6 of the cells come from hfm 9.0.1" in done.stderr
    assert "6 of the cells come from hfm 9.0.1" in (output / "report.html").read_text()
    assert {row["release"] for name in ("results", "summary") for row in rows(output / f"{name}.csv")} == {"9.0.1"}
    assert hfm("run", job, "-o", output)["releases"] == {"9.0.1": 6}


def test_a_changed_table_of_the_same_size_and_time_is_noticed(hfm, tmp_path):
    table, job = tmp_path / "table.csv", tmp_path / "job.toml"
    job.write_text('task = "annd"\ndata.source = "table.csv"\n')
    for labels in ("aaabbb", "ababab"):
        table.write_text("x,label\n" + "".join(f"{x},{label}\n" for x, label in enumerate(labels)))
        os.utime(table, (1e9, 1e9))
        assert hfm("run", job, "-o", tmp_path / "out")["computed"] == 1
        assert float(rows(tmp_path / "out/results.csv")[0]["annd"]) == hfm("annd", table)["annd"]


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_failed_cell_is_reported_and_the_others_go_on(hfm, tmp_path, ranks):
    job, output = write_shapes_job(tmp_path), tmp_path / "out"
    write_shapes(tmp_path / "broken", 3, seed=4)
    (tmp_path / "broken/flat/1.png").write_bytes(b"no picture")
    job.write_text(job.read_text().partition("[sweep]")[0] + '[sweep]\n"data.test" = ["broken", "test"]\n')
    words = ["run", job, "-o", output, "--set", "repeats=1"]
    done = hfm.run(*words, "--json", ranks=ranks)
    assert done.returncode == 1
    assert counts(json.loads(done.stdout), "cells", "done", "failed") == (2, 1, 1)
    assert done.stderr.count("cell failed: data.test=broken, seed=1: ") == 1
    assert "unreadable" in rows(output / "failures.csv")[0]["cause"]
    assert counts(hfm("status", output), "done", "failed", "missing") == (1, 1, 0)
    assert "unreadable" in hfm.run("status", output).stdout
    (tmp_path / "broken/flat/1.png").unlink()
    assert counts(hfm(*words), "done", "computed") == (2, 1)
    assert not (output / "failures.csv").exists()


def test_killed_and_stopped_runs_lose_no_saved_cell(hfm, tmp_path):
    job, output = write_toy_job(tmp_path, repeats=10, points=1800), tmp_path / "out"
    hfm("run", job, "-o", tmp_path / "whole")
    kept = {}
    for sign, status in [(signal.SIGKILL, -9), (signal.SIGUSR1, 75), (signal.SIGKILL, -9)]:
        with start(hfm, "run", job, "-o", output) as process:
            wait_until(lambda before=kept: len(saved_cells(output)) > len(before))
            process.send_signal(sign)
            assert process.wait() == status
        assert kept.items() <= saved_cells(output).items()
        kept = saved_cells(output)
        assert counts(hfm("status", output), "done", "running", "missing") == (len(kept), 0, 30 - len(kept))
    assert hfm("run", job, "-o", output)["computed"] == 30 - len(kept)
    assert kept.items() <= saved_cells(output).items()
    assert (output / "results.csv").read_text() == (tmp_path / "whole/results.csv").read_text()


def test_two_runs_share_one_folder(hfm, tmp_path):
    job, output = write_toy_job(tmp_path, repeats=10, points=1000), tmp_path / "out"
    hfm("run", job, "-o", tmp_path / "whole")
    processes = [start(hfm, "run", job, "-o", output, "--json") for _ in range(2)]
    replies = [json.loads(process.communicate()[0]) for process in processes]
    assert [reply["done"] for reply in replies] == [30, 30]
    assert 30 <= sum(reply["computed"] for reply in replies) <= 32
    assert (output / "results.csv").read_text() == (tmp_path / "whole/results.csv").read_text()


def test_status_shows_a_running_cell(hfm, tmp_path):
    with start(hfm, "run", write_toy_job(tmp_path, points=9000), "-o", tmp_path / "out") as process:
        wait_until(lambda: any(claim.stat().st_size for claim in tmp_path.glob("out/cells/*.running")))
        process.send_signal(signal.SIGSTOP)
        reply = hfm("status", tmp_path / "out")
        process.kill()
    assert counts(reply, "done", "running", "failed", "missing") == (0, 1, 0, 5)
    assert hfm("status", tmp_path / "out")["running"] == 0
    next(tmp_path.glob("out/cells/*.running")).write_text("")
    assert counts(hfm("status", tmp_path / "out"), "running", "missing") == (0, 6)
    assert "no readable plan.json" in hfm.refusal("status", tmp_path)


def test_tables_of_something_else_are_not_replaced(hfm, tmp_path):
    job = write_toy_job(tmp_path)
    (tmp_path / "results.csv").write_text("mine")
    assert "--force" in hfm.refusal("run", job, "-o", tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"
    hfm("run", job, "-o", tmp_path, "--force")
    other = job.rename(tmp_path / "other.toml")
    assert f"holds the results of {job}" in hfm.refusal("run", other, "-o", tmp_path, "--seed", 9)
    assert hfm("run", other, "-o", tmp_path)["computed"] == 0


def test_the_validation_part_picks_the_best_cell(hfm, tmp_path):
    job = write_shapes_job(tmp_path)
    split = '[split]\nkind = "folds"\nfolds = 2\nvalidation = 0.4\n[test_views]\ncount = 90\nrotate = 20'
    job.write_text(job.read_text().replace('train = "train"\ntest = "test"', f'source = "test"\n{split}'))
    reply = hfm("run", job, "-o", tmp_path / "out", "--set", "repeats=1")
    assert [(row["fold"], row["images"]) for row in rows(tmp_path / "out/results.csv")] == [
        ("1", "90"),
        ("2", "90"),
    ] * 6
    best = max(rows(tmp_path / "out/summary.csv"), key=lambda row: float(row["validation_accuracy_mean"]))
    assert reply["best"] == {key: best[key] for key in ("layer2.planes", "head.kind")}
    assert "best" not in hfm("run", job, "-o", tmp_path / "out", "--set", "split.validation=0", "--limit", 2)


@pytest.mark.parametrize("split", ["kind=even-odd", "kind=random", "kind=folds", "train_per_class=20"])
def test_copies_with_arbitrary_labels_score_chance(hfm, tmp_path, split):
    images = {}
    for number in range(60):
        picture = Image.fromarray(noise(6, 6, seed=number)).resize((48, 48), Image.BICUBIC)
        copies = [encoded(picture), encoded(picture, "JPEG", quality=60), encoded(picture.resize((30, 30)))]
        images |= {f"{number % 2}/{number}-{i}": copy for i, copy in enumerate([*copies, copies[0]])}
    write_folder(tmp_path / "images", images)
    job = tmp_path / "job.toml"
    job.write_text(
        'task = "classify"\npreset = "bax2007"\ndata.source = "images"\nnetwork.layers = 0\nhead.kind = "tvtu"\n'
        'views = { rotate = 0, scale = 0, shift = 0, count = 240 }\nsweep."split.group_copies" = [true, false]\n'
    )
    hfm("run", job, "-o", tmp_path / "out", "--set", f"split.{split}")
    together, apart = (float(row["accuracy_mean"]) for row in rows(tmp_path / "out/summary.csv"))
    assert together < 0.66 < apart


def test_a_detect_cell_equals_train_and_detect(hfm, data, tmp_path):
    settings = {"views.count": 200, "learn.rounds": 5, "layer2.planes": 8}
    job = tmp_path / "job.toml"
    job.write_text(
        f'task = "detect"\npreset = "bax2007"\n[data]\ntrain = "{data}/benchmark/faces/train.tar"\n'
        f'test = "{data}/benchmark/faces/scenes.tar"\ntruth = "{data}/benchmark/faces/scenes.csv"\n'
    )
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    hfm("run", job, "-o", tmp_path / "out", *words)
    faces, model = data / "benchmark/faces", tmp_path / "model.hfm"
    hfm("train", faces / "train.tar", "--detector", "--preset", "bax2007", "-o", model, *words)
    wanted = hfm("detect", faces / "scenes.tar", "--model", model, "--truth", faces / "scenes.csv")["average_precision"]
    assert wanted > 0
    assert float(rows(tmp_path / "out/results.csv")[0]["average_precision"]) == pytest.approx(wanted, abs=0.002)
