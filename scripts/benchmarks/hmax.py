"""`extract` with the hmax preset, against the same model in PyTorch."""

from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Bench
from benchmarks.network import best_rate


def torch_hmax(model: str, source: str, features: str) -> dict[str, Any]:
    """Distances come from one convolution, the maximum is taken before the exponential, and box sums are separable."""
    import torch
    from torch.nn.functional import adaptive_max_pool2d, avg_pool2d, conv2d, interpolate, max_pool2d

    stored = np.load(model)
    gabors = torch.tensor(stored["layer1/profiles"])
    banks = [torch.tensor(stored[name]) for name in sorted(stored.files) if name.startswith("layer2/profiles")]
    norms = [bank.square().sum((1, 2, 3)) for bank in banks]

    def box_sums(planes: Any, side: int) -> Any:
        return avg_pool2d(avg_pool2d(planes, (side, 1), 1, divisor_override=1), (1, side), 1, divisor_override=1)

    def network(images: Any) -> Any:
        pooled = []
        for scale in range(9):
            size = [round(side * 2 ** (-scale / 4)) for side in images.shape[2:]]
            level = interpolate(images, size, mode="bilinear", antialias=True) if scale else images
            s1 = conv2d(level, gabors).abs_().mul_(box_sums(level.square(), 11).clamp_min_(1e-12).rsqrt_())
            pooled.append(max_pool2d(max_pool2d(s1, 5), 2, 1))
        c1 = [torch.maximum(a, adaptive_max_pool2d(b, a.shape[2:])) for a, b in zip(pooled, pooled[1:], strict=False)]
        c2 = []
        for bank, norm in zip(banks, norms, strict=True):
            side = bank.shape[-1]
            nearest = [
                conv2d(planes, bank).sub_(box_sums(planes.square().sum(1, keepdim=True), side), alpha=0.5).amax((2, 3))
                for planes in c1
                if min(planes.shape[2:]) >= side
            ]
            c2.append(((2 * torch.stack(nearest).amax(0) - norm) / (2 * (side / 4) ** 2)).exp())
        return torch.cat(c2, 1)

    images = torch.tensor(np.load(source)[:8])[:, None] / 255
    ours = np.load(f"{features}/features-00000.npy")[:8].reshape(8, -1)
    return {
        "images_per_second": best_rate(network, images, (1, 2, 8), 0.5),
        "difference": float(np.abs(network(images).numpy() - ours).mean()),
    }


def run(bench: Bench) -> None:
    model, images, features = bench.work / "hmax.hfm", bench.work / "images.npy", bench.work / "features"
    photographs = sorted((bench.data / "scenes/test").glob("*.jpg"))
    np.save(images, [np.array(Image.open(path).convert("L").resize((256, 256))) for path in photographs])
    bench.hfm("train", bench.data / "scenes/train", "--preset", "hmax", "--set", "head.kind=none", "-o", model)
    for threads in (1, 2):
        ours = bench.hfm("extract", images, "--model", model, "-o", features, threads=threads).seconds
        peer = bench.peer(torch_hmax, model, images, features, threads=threads).json
        name = f"extract with hmax, {len(photographs)} images, {threads} threads"
        bench.compare(name, ours, len(photographs) / peer["images_per_second"], "PyTorch in memory", 3)
    bench.figure("mean difference between the two's signatures", peer["difference"], most=0.02)
