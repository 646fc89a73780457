"""Every form of the same images gives the same model, and the command's."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import hfm


@pytest.fixture(scope="module")
def model(examples, small):
    return hfm.Classifier(**small).fit(*examples)


def file_of(estimator, folder):
    estimator.save(folder / "saved.hfm")
    return (folder / "saved.hfm").read_bytes()


def options_for(small):
    return ["--preset", small["preset"], *(f"--set={key}={value}" for key, value in small["settings"].items())]


def test_python_and_the_command_give_the_same_file_and_answers(command, examples, unseen, small, model, tmp_path):
    for name, array in zip(("x", "y", "new"), (*examples, unseen[0]), strict=True):
        np.save(tmp_path / f"{name}.npy", array)
    command("train", tmp_path / "x.npy", "--labels", tmp_path / "y.npy", "-o", tmp_path / "m.hfm", *options_for(small))
    assert file_of(model, tmp_path) == (tmp_path / "m.hfm").read_bytes()
    command("classify", tmp_path / "new.npy", "--model", tmp_path / "saved.hfm", "-o", tmp_path / "p.csv", "--top", 2)
    answers = hfm.load(tmp_path / "m.hfm").answers(unseen[0], top=2)
    written = pd.read_csv(tmp_path / "p.csv")
    pd.testing.assert_frame_equal(answers[written.columns], written, check_dtype=False, atol=1e-5)
    np.testing.assert_equal(answers["label"].to_numpy(), model.predict(unseen[0]))
    assert model.score(*unseen) > 0.9


def test_a_folder_brings_its_labels_and_gives_the_commands_file(command, folder, small, tmp_path):
    command("train", folder, "-o", tmp_path / "m.hfm", *options_for(small))
    model = hfm.Classifier(**small).fit(folder)
    assert file_of(model, tmp_path) == (tmp_path / "m.hfm").read_bytes()
    source = pickle.loads(pickle.dumps(hfm.Source(folder)))
    assert list(model.predict(source)) == list(source.labels)
    assert model.score(folder) == 1


def test_every_form_of_the_images_gives_the_same_model(examples, folder, small, model, tmp_path):
    images, labels = examples
    paths = [folder / f"class{label}/{index}.png" for index, label in enumerate(labels)]
    forms = {
        "arrays": list(images),
        "strided": np.repeat(images, 2, axis=2)[:, :, ::2],
        "reversed": images[::-1, ::-1].copy()[::-1, ::-1],
        "Fortran order": np.asfortranarray(images),
        "Pillow": [Image.fromarray(image) for image in images],
        "palette": [Image.fromarray(image).convert("P") for image in images],
        "paths": paths,
        "series": pd.Series(map(str, paths)),
        "column": pd.DataFrame({"path": paths}),
    }
    expected = file_of(model, tmp_path)
    for name, X in forms.items():
        other = hfm.Classifier(**small).fit(X, labels)
        np.testing.assert_equal(other.predict_proba(X), model.predict_proba(images), err_msg=name)
        # A model keeps the names of its training images, which for arrays are their numbers.
        assert (file_of(other, tmp_path) == expected) == (name not in ("paths", "series", "column")), name
    assert list(model.predict([paths[2], paths[0], paths[2]])) == [2, 0, 2]


def test_images_may_differ_in_size_and_type(unseen, model):
    first, second, third = unseen[0][:3]
    mixed = [np.kron(first, np.ones((2, 2), np.uint8)), Image.fromarray(second).convert("RGB"), third.astype(np.int64)]
    assert list(model.predict(mixed)) == [0, 1, 2]


def test_an_array_is_not_copied(unseen, model):
    many = np.broadcast_to(unseen[0][1], (20000, 32, 32))
    tracemalloc.start()
    answers = model.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(answers) == {1}
    assert peak < many.size / 10


def test_tensors(unseen, model):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(unseen[0])[:, None].float().requires_grad_()
    for X in (batch, list(batch), batch.bfloat16()):
        np.testing.assert_equal(model.predict(X), model.predict(unseen[0]))


def test_bad_input_raises_ordinary_errors(unseen, model, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG broken")
    with pytest.raises(ValueError, match=r"broken\.png"):
        model.predict([tmp_path / "broken.png"])
    with pytest.raises(ValueError, match=r"pass \[X\]"):
        model.predict(unseen[0][0])
    with pytest.raises(ValueError, match=r"did you mean 'views\.rotate'"):
        hfm.Classifier(settings={"views.rotat": 3}).fit(*unseen)
    with pytest.raises(ValueError, match=r"30 .* 29 labels"):
        hfm.Classifier().fit(unseen[0], unseen[1][1:])
    with pytest.raises(FileNotFoundError):
        hfm.load(tmp_path / "missing.hfm")
    with pytest.raises(hfm.InputError, match=r"broken\.png"):
        hfm.load(tmp_path / "broken.png")


def test_features_equal_those_that_the_command_extracts(command, folder, small, tmp_path):
    features = hfm.Features(**small).fit(folder)
    features.save(tmp_path / "f.hfm")
    command("extract", folder, "--model", tmp_path / "f.hfm", "-o", tmp_path / "features")
    stored = hfm.read_features(tmp_path / "features")
    np.testing.assert_allclose(
        hfm.load(tmp_path / "f.hfm").transform(folder), stored.features * stored.scale, rtol=1e-6
    )
    assert stored.features.std() > 0
    assert stored.shape == features.shape_
    assert [name.split("/")[0] for name in stored.ids] == list(stored.labels)


def test_annd_equals_the_commands(command, examples, folder, tmp_path):
    measured = hfm.annd(*examples)
    assert measured.value == pytest.approx(command("annd", folder, "-o", tmp_path)["annd"], abs=1e-12)
    assert measured.hardness["hardness"].mean() == pytest.approx(measured.value)
    assert list(measured.hardness["label"]) == list(examples[1][measured.hardness["id"]])
    pd.testing.assert_frame_equal(measured.curve, pd.read_csv(tmp_path / "cag.csv"), check_dtype=False, atol=1e-7)
    assert "data:image/png" in measured._repr_html_()
    assert hfm.annd(examples[0].reshape(24, -1), examples[1]).value == pytest.approx(measured.value)


def test_a_sweep_is_read_as_tables(command, tmp_path):
    (tmp_path / "job.toml").write_text('task = "annd"\ndata.toy = "gauss"\nsweep."toy.distance" = [0.5, 6]\n')
    command("run", tmp_path / "job.toml", "-o", tmp_path / "out")
    sweep = hfm.read_sweep(tmp_path / "out")
    assert list(sweep.results["toy.distance"]) == [0.5, 6]
    assert sweep.summary["annd_mean"][0] > 10 * sweep.summary["annd_mean"][1]
    assert "&lt;svg" in sweep._repr_html_()
