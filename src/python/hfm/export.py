"""Writes a timm model as an ONNX file for `--network`, with its input size, normalisation and output recorded.

It needs PyTorch, timm and onnx, but nothing else of this package, so it also runs as a script.
"""

import argparse
import io
import os
import sys
import warnings
import zlib
from pathlib import Path
from typing import Any

OUTPUT = "features"
# Transformers that were tuned on very large images, such as DINOv2, lose little at the usual size and run many times
# faster there.
LARGEST_OWN_SIZE, USUAL_SIZE = 448, 224


def load_timm_model(name: str, size: int | None = None) -> tuple[Any, dict[str, Any]]:
    """The model without its classifier, and timm's description of its input."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import timm

    source = f"local-dir:{name}" if Path(name).is_dir() else name.removeprefix("timm/")
    if "/" in source and ":" not in source:
        source = f"hf-hub:{source}"
    model = timm.create_model(source, pretrained=True, num_classes=0)
    config = timm.data.resolve_model_data_config(model)
    fixed = model.pretrained_cfg.get("fixed_input_size", False)
    if size is None and hasattr(model, "set_input_size") and max(config["input_size"]) > LARGEST_OWN_SIZE:
        size = USUAL_SIZE
    if size is not None:
        config["input_size"] = (config["input_size"][0], size, size)
        if fixed:
            model = timm.create_model(source, pretrained=True, num_classes=0, img_size=size)
    return model.eval(), config


def recorded_settings(config: dict[str, Any]) -> dict[str, str]:
    """timm's description as the settings in `[pretrained]`."""
    fits = {"center": "crop", "squash": "stretch"}
    if config["crop_mode"] not in fits or config["interpolation"] not in ("bilinear", "bicubic"):
        raise ValueError(f"hfm cannot resize by '{config['crop_mode']}' and '{config['interpolation']}'")
    _, height, width = config["input_size"]
    return {
        "width": str(width),
        "height": str(height),
        "fit": fits[config["crop_mode"]],
        "crop": str(min(config["crop_pct"], 1)),
        "interpolation": config["interpolation"],
        "mean": ",".join(map(str, config["mean"])),
        "std": ",".join(map(str, config["std"])),
        "output": OUTPUT,
    }


def export(name: str, output: str | os.PathLike[str], size: int | None = None) -> dict[str, str]:
    """Write a timm model as ONNX.

    Parameters
    ----------
    name : str
        A model's name on Hugging Face, such as ``"resnet18.a1_in1k"``, or a folder with its config.json and weights.
    output : str or path
        The file appears whole or not at all.
    size : int, optional
        The side of the input in pixels. By default the model's own, but 224 for transformers of more than 448.

    Returns
    -------
    dict
        The settings that the file records.
    """
    import onnx
    import torch

    model, config = load_timm_model(name, size)
    settings = recorded_settings(config)
    traced = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # Tracing warns of every check of a size, and the size is fixed.
        torch.onnx.export(
            model,
            (torch.zeros(1, *config["input_size"]),),
            traced,
            input_names=["images"],
            output_names=[OUTPUT],
            dynamic_axes={"images": {0: "batch"}, OUTPUT: {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    network = onnx.load_from_string(traced.getvalue())
    facts = {"name": Path(name).resolve().name, "crc32": str(zlib.crc32(network.graph.SerializeToString()))}
    onnx.helper.set_model_props(network, {f"hfm.{key}": value for key, value in (settings | facts).items()})
    path = Path(output)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        unfinished.write_bytes(network.SerializeToString())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return settings


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m hfm.export", description=__doc__.splitlines()[0])
    parser.add_argument("name", help="a timm model on Hugging Face, such as resnet18.a1_in1k, or a folder with one")
    parser.add_argument("-o", "--output", type=Path, help="the file to write (NAME.onnx)")
    parser.add_argument("--size", type=int, help="the input's side (its own; 224 for transformers of more than 448)")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    options = parser.parse_args()
    output = options.output or Path(f"{Path(options.name).resolve().name}.onnx")
    if output.exists() and not options.force:
        parser.exit(2, f"hfm.export: {output} exists; --force replaces it\n")
    try:
        settings = export(options.name, output, options.size)
    except ImportError as error:
        parser.exit(2, f"hfm.export: {error.name} is missing; run 'pip install torch timm onnx'\n")
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        parser.exit(2, f"hfm.export: {options.name}: {' '.join(str(error).split())}\n")
    print(f"Wrote {output}, for images of {settings['width']}×{settings['height']}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
