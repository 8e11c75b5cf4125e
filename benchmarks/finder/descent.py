"""Fit the U-Net by stochastic gradient descent, with PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from benchmarks.finder.samples import DIAMETERS, Labelled, Sample, sample
from subpixel_ref.measurement.find.network import DEPTH, FINE, REFINED, unet

WIDTHS = (16, 32, 64, 64, 48)  # channels at each level
BATCH = 4 * 112**2  # pixels of each size of crop in one step
POOL, FRESH = 400, 0.17  # batches kept, and the share of a batch that is made anew at each step
INVERTED_SHARE = 0.2  # of the samples, from which only the polarity is learned
REPORT = 250  # steps


def first_weights() -> dict[str, torch.Tensor]:
    shapes = {"out": (3 * FINE**2 + 2, WIDTHS[0])}
    for level, (before, width) in enumerate(zip((4, *WIDTHS), WIDTHS, strict=False)):
        shapes |= {f"enter{level}": (width, 9 * before), f"down{level}": (width, 9 * width)}
        if level < DEPTH:
            shapes[f"narrow{level}"] = (width, WIDTHS[level + 1])
            shapes[f"up{level}"] = (width, 9 * width)
        if level in REFINED:
            shapes[f"refine{level}"] = (width, 9 * width)
    kernels = {name: torch.randn(shape) * (0.7 / shape[1]) ** 0.5 for name, shape in shapes.items()}
    return kernels | {f"{name}_bias": torch.zeros(shape[0]) for name, shape in shapes.items()}


def forward(weights: dict[str, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    def layer(name: str, x: torch.Tensor, linear: bool = False) -> torch.Tensor:
        side = round((weights[name].shape[1] / x.shape[1]) ** 0.5)
        kernel = weights[name].view(-1, x.shape[1], side, side)
        x = functional.conv2d(x, kernel, weights[f"{name}_bias"], padding=side // 2)
        return x if linear else x.relu_()

    return unet(
        x.contiguous(memory_format=torch.channels_last),
        layer,
        lambda x: functional.max_pool2d(x, 2),
        lambda x: functional.interpolate(x, scale_factor=2),
    )


def loss(
    weights: dict[str, torch.Tensor], batch: list[Sample], rng: np.random.Generator
) -> torch.Tensor:
    """Return the cross-entropy of all the maps, on samples that are turned at random."""
    turned = [_turned(each, rng.integers(8)) for each in batch]
    x, maps, emphasis, oversized = (
        torch.from_numpy(np.array(part)) for part in zip(*turned, strict=True)
    )
    upright = torch.from_numpy(rng.random(len(batch)) > INVERTED_SHARE)
    x = x.float()
    x[~upright, :3] *= -1
    out, used = forward(weights, x), x[:, 3:]
    maps = functional.pixel_unshuffle(maps, FINE).float()
    upright, oversized = (flags.float()[:, None, None, None] for flags in (upright, oversized))
    entropy = functional.binary_cross_entropy_with_logits
    # Contacts are few, and one missed joins two objects.
    stress = used * upright * (1 - oversized) * (emphasis + 2 * maps[:, -1:])
    near = functional.max_pool2d(maps[:, :1], 4).repeat_interleave(4, 2).repeat_interleave(4, 3)
    verdicts = torch.cat([upright, oversized], 1).expand_as(out[:, -2:])
    telling = used * (0.1 + near)
    return entropy(out[:, :-2], maps, stress) + 0.15 * entropy(out[:, -2:], verdicts, telling)


def _turned(each: Sample, turn: int) -> Sample:
    stacks = (np.rot90(a[:, ::-1] if turn > 3 else a, turn, (1, 2)) for a in each[:3])
    return Sample(*stacks, each.oversized)


def descend(
    kinds: list[list[Labelled]], start: dict[str, np.ndarray], steps: int, rate: float, seed: int
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the weights now and then, as they are stored."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    weights = first_weights()
    weights |= {name: torch.tensor(start[name]).float() for name in weights if name in start}
    hidden = [n for n, w in weights.items() if w.ndim == 2 and n not in ("enter0", "out")]
    for tensor in weights.values():
        tensor.requires_grad_()
    optimisers = (
        torch.optim.Muon([weights[n] for n in hidden], rate, 0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([w for n, w in weights.items() if n not in hidden], rate, weight_decay=0),
    )
    counts = {side: BATCH // side**2 for side in DIAMETERS}
    pools = {side: [sample(rng, side, kinds) for _ in range(20 * n)] for side, n in counts.items()}
    losses = []
    for step in range(1, steps + 1):
        for side, pool in pools.items():
            pool += [sample(rng, side, kinds) for _ in range(rng.poisson(FRESH * counts[side]))]
            del pool[: -POOL * counts[side]]
            cost = loss(weights, [pool[n] for n in rng.integers(len(pool), size=counts[side])], rng)
            cost.backward()
            losses.append(cost.item())
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 100, 1.01 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        if step % REPORT == 0 or step == steps:
            print(f"step {step}: loss {np.mean(losses[-2 * REPORT :]):.4f}", flush=True)
            yield {name: w.detach().half().numpy() for name, w in weights.items()}
