"""Small ONNX networks, and what they compute by NumPy and Pillow."""

import zlib

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE, PATCH, PLANES = 32, 4, 12
MEAN, STD = (0.5, 0.4, 0.3), (0.2, 0.25, 0.3)
RECORDED = {"mean": "0.5,0.4,0.3", "std": "0.2,0.25,0.3", "output": "vector", "crop": "0.875"}


def weights(seed=0):
    return np.random.default_rng(seed).normal(size=(PLANES, 3, PATCH, PATCH)).astype(np.float32)


def tensor(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def save(path, nodes, inputs, outputs, constants=None, recorded=None):
    arrays = [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, arrays)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    if recorded:
        recorded = recorded | {"crc32": str(zlib.crc32(model.graph.SerializeToString()))}
        helper.set_model_props(model, {f"hfm.{key}": value for key, value in recorded.items()})
    onnx.save(model, str(path))
    return path


def write_network(path, recorded=RECORDED, side=SIDE, planes_last=False, seed=0):
    """A rectified convolution, given as planes, as tokens and as one vector."""
    nodes = [
        helper.make_node("Transpose", ["images"], ["planar"], perm=[0, 3, 1, 2] if planes_last else [0, 1, 2, 3]),
        helper.make_node("Conv", ["planar", "weights"], ["sums"], strides=[PATCH, PATCH]),
        helper.make_node("Relu", ["sums"], ["planes"]),
        helper.make_node("Flatten", ["planes"], ["vector"]),
        helper.make_node("Reshape", ["planes", "rows"], ["columns"]),
        helper.make_node("Transpose", ["columns"], ["tokens"], perm=[0, 2, 1]),
    ]
    images = tensor("images", ["n", side, side, 3] if planes_last else ["n", 3, side, side])
    outputs = [tensor(name, [None] * rank) for name, rank in (("vector", 2), ("tokens", 3), ("planes", 4))]
    constants = {"weights": weights(seed), "rows": np.array([0, PLANES, -1], np.int64)}
    return save(path, nodes, [images], outputs, constants, recorded)


def pillow_input(image, crop=0.875, stretch=False, resample=Image.Resampling.BICUBIC):
    """As timm prepares an image: H×W×3 intensities."""
    scaled = int(SIDE / crop)
    size = [scaled if stretch else int(scaled * side / min(image.size)) for side in image.size]
    left, top = (round((side - SIDE) / 2) for side in size)
    return np.asarray(image.convert("RGB").resize(size, resample).crop((left, top, left + SIDE, top + SIDE))) / 255


def naive_planes(intensities):
    patches = ((intensities - MEAN) / STD).reshape(SIDE // PATCH, PATCH, SIDE // PATCH, PATCH, 3)
    return np.maximum(np.einsum("yaxbc,pcab->pyx", patches, weights()), 0)
