"""The hmax preset, and the invariance task."""

import numpy as np
import pytest
from PIL import Image
from samples import encoded, features_in, write_folder
from sweeps import rows


@pytest.fixture(scope="module")
def textures(tmp_path_factory):
    """Eight classes of four pictures: a pattern for each class, with a little noise."""
    random = np.random.default_rng(1)
    members = {}
    for label in range(8):
        pattern = np.array(Image.fromarray(random.integers(0, 256, (7, 6), dtype=np.uint8)).resize((50, 60)))
        for view in range(4):
            noisy = np.clip(pattern + random.normal(0, 3, pattern.shape), 0, 255)
            members[f"{label}/{view}.png"] = encoded(noisy.astype(np.uint8))
    return write_folder(tmp_path_factory.mktemp("textures"), members)


def test_hmax_serves_every_command_on_oblong_images(hfm, textures, tmp_path):
    model = tmp_path / "hmax.hfm"
    small = ["--set=input.width=120", "--set=input.height=150", "--set=layer2.planes=40", "--set=learn.images=16"]
    hfm("train", textures, "--preset", "hmax", *small, "-o", model)
    assert [np.load(model)[f"layer2/profiles-{bank}"].shape for bank in (1, 4)] == [(10, 4, 4, 4), (10, 4, 16, 16)]
    assert hfm("classify", textures, "--model", model)["accuracy"] == 1
    assert hfm("annd", textures, "--model", model)["annd"] < 0.5
    odd = write_folder(
        tmp_path / "odd",
        {"blank.png": encoded(np.zeros((60, 50), np.uint8)), "tiny.png": encoded(np.eye(3, dtype=np.uint8) * 255)},
    )
    hfm("extract", odd, "--model", model, "-o", tmp_path / "features")
    for signature in features_in(tmp_path / "features").values():
        assert signature.shape == (40, 1, 1)
        assert ((signature >= 0) & (signature <= 1)).all()
    too_small = hfm.refusal("train", textures, "--preset", "hmax", "--set=input.width=64", "-o", tmp_path / "no.hfm")
    assert "input.width" in too_small


def job_for(source, folder):
    (folder / "job.toml").write_text(f"""
        task = "invariance"
        preset = "hmax"
        data.source = "{source}"
        input = {{ width = 150, height = 150 }}
        layer2 = {{ planes = 8, size = 6, sizes = 1 }}
        learn.images = 8
        invariance = {{ object = 50, shift = 20, template_classes = 2, placements = 4 }}
        cases = [
          {{ name = "wired" }},
          {{ name = "pixels", network.layers = 0 }},
          {{ name = "learned", invariance.pooling = "learned" }},
          {{ name = "shuffled", invariance.pooling = "shuffled" }},
          {{ name = "more", invariance.pooling = "learned", trace.bootstrap = 10 }},
        ]""")
    return folder / "job.toml"


def test_templates_give_invariance_and_the_trace_rule_learns_it(hfm, textures, tmp_path):
    hfm("run", job_for(textures, tmp_path), "-o", tmp_path / "one")
    found = {row["case"]: row for row in rows(tmp_path / "one/results.csv")}
    area = {case: float(row["roc_area"]) for case, row in found.items()}
    assert float(found["wired"]["classes"]) == 6
    assert area["pixels"] < 0.65 < 0.85 < area["wired"]
    assert abs(area["learned"] - area["wired"]) < 0.05
    assert area["shuffled"] < area["wired"] - 0.15
    assert float(found["shuffled"]["purity"]) < 0.4 < 0.9 < float(found["learned"]["purity"])
    assert float(found["more"]["signature_cells"]) > 8

    hfm("run", tmp_path / "job.toml", "-o", tmp_path / "three", "--set", "case=learned", ranks=3)
    assert rows(tmp_path / "three/results.csv")[0]["roc_area"] == found["learned"]["roc_area"]


def test_no_class_is_left_to_test_when_all_give_templates(hfm, textures, tmp_path):
    job = job_for(textures, tmp_path)
    assert "template_classes" in hfm.refusal("run", job, "--dry-run", "--set", "invariance.template_classes=7")
