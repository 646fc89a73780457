"""Tables, N×D arrays and extracted features, in front of the same heads as images."""

from pathlib import Path

import numpy as np
import pytest
from samples import rows_of, train_quickly

IMAGES = Path(__file__).parent / "stored/0.1.0/images.zip"


def blobs(seed, count=90):
    labels = np.arange(count) % 3
    return np.random.default_rng(seed).normal(size=(count, 5)) + 5 * np.eye(5)[labels], np.array(list("xyz"))[labels]


def write_table(path, columns, header=True):
    lines = [columns.keys()] if header else []
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in [*lines, *zip(*columns.values(), strict=True)]))
    return path


def columns_of(values):
    return dict(zip("abcde", values.T, strict=True))


@pytest.fixture(scope="module")
def model(hfm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    values, labels = blobs(0)
    table = write_table(folder / "train.csv", columns_of(values) | {"kind": labels})
    assert hfm("train", table, "-o", folder / "m.hfm")["estimated_accuracy"] > 0.9
    return folder / "m.hfm"


def answers(hfm, source, model, *options, ranks=None):
    output = source.with_suffix(".out")
    hfm("classify", source, "--model", model, "-o", output, "--force", *options, ranks=ranks)
    return [(row["label"], row["score"]) for row in rows_of(output)]


def test_every_form_of_the_same_numbers_gets_the_same_answers(hfm, model, tmp_path):
    values, labels = blobs(1)
    np.save(tmp_path / "array.npy", values)
    expected = answers(hfm, tmp_path / "array.npy", model)
    assert np.mean([label for label, _ in expected] == labels) > 0.95
    columns = columns_of(values)
    for table in (
        write_table(tmp_path / "unlabelled.csv", columns),
        write_table(tmp_path / "bare.csv", columns, header=False),
        write_table(tmp_path / "bare-labelled.csv", columns | {"kind": labels}, header=False),
        write_table(tmp_path / "reordered.csv", {"kind": labels} | dict(reversed(columns.items()))),
    ):
        assert answers(hfm, table, model) == expected, table.name
    assert hfm("classify", tmp_path / "reordered.csv", "--model", model)["accuracy"] > 0.95
    assert answers(hfm, tmp_path / "array.npy", model, ranks=3) == expected


def test_what_a_model_cannot_read_is_refused(hfm, model, tmp_path):
    values, _ = blobs(1)
    np.save(tmp_path / "short.npy", values[:, :4])
    assert "4 features in each row, but the model was trained on 5" in hfm.refusal(
        "classify", tmp_path / "short.npy", "--model", model
    )
    renamed = write_table(tmp_path / "renamed.csv", dict(zip("abcdf", values.T, strict=True)))
    assert "no column is named 'e'" in hfm.refusal("classify", renamed, "--model", model)
    values[7, 2] = np.nan
    np.save(tmp_path / "nan.npy", values)
    assert "row 7, column 2" in hfm.refusal("classify", tmp_path / "nan.npy", "--model", model)
    assert "trained on vectors" in hfm.refusal("classify", IMAGES, "--model", model)
    assert "holds vectors" in hfm.refusal("classify", tmp_path / "short.npy", "--model", IMAGES.parent / "default.hfm")
    assert "holds vectors" in hfm.refusal("train", tmp_path / "short.npy", "--detector", "-o", tmp_path / "d.hfm")


def test_extracted_features_train_a_head_that_knows_where_they_came_from(hfm, tmp_path):
    for name, theta in (("one", 0.1), ("other", 0.2)):
        network = train_quickly(hfm, IMAGES, tmp_path / f"{name}.hfm", f"layer1.theta={theta}", "layer2.planes=4")
        hfm("extract", IMAGES, "--model", network, "-o", tmp_path / name)
    hfm("train", tmp_path / "one", "-o", tmp_path / "head.hfm", ranks=2)
    assert hfm("classify", tmp_path / "one", "--model", tmp_path / "head.hfm")["accuracy"] == 1
    assert "another model" in hfm.refusal("classify", tmp_path / "other", "--model", tmp_path / "head.hfm")
    assert "vectors of 4096 features" in hfm.run("inspect", tmp_path / "head.hfm").stdout


def test_a_job_sweeps_heads_over_a_table(hfm, tmp_path):
    values, labels = blobs(2)
    write_table(tmp_path / "t.csv", columns_of(values) | {"remark": ["fine"] * len(labels), "label": labels})
    (tmp_path / "job.toml").write_text(
        'task = "classify"\ndata = { source = "t.csv", ignore_columns = ["remark"] }\n'
        'sweep."head.kind" = ["ldf", "kernel"]\n'
    )
    assert hfm("run", tmp_path / "job.toml", "-o", tmp_path / "out")["done"] == 2
    assert [float(row["accuracy"]) > 0.9 for row in rows_of(tmp_path / "out/results.csv")] == [True, True]
