"""Fit the network to a folder of labelled images and to simulated scenes. This needs PyTorch.

Each `KIND_NAME.npz` file in the folder holds a grey `image` and its `labels`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.finder.descent import descend
from benchmarks.finder.samples import labelled
from benchmarks.finder.verdict import fitted_verdict
from subpixel_ref.measurement.find import network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=27_000)
    parser.add_argument("--rate", type=float, default=0.004, help="the first learning rate")
    parser.add_argument("--hold-out", type=int, metavar="N", help="leave out every Nth image")
    parser.add_argument("--start", type=Path, help="weights to start from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=network.WEIGHTS)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    by_kind = defaultdict(list)
    for n, path in enumerate(sorted(args.folder.glob("*.npz"))):
        if not args.hold_out or n % args.hold_out:
            by_kind[path.name.partition("_")[0]].append(labelled(path))
    kinds = list(by_kind.values())

    network.WEIGHTS = args.output  # from which the verdict's samples are predicted
    start = dict(np.load(args.start)) if args.start else {}
    for weights in (
        descend(kinds, start, args.steps, args.rate, args.seed) if args.steps else [start]
    ):
        np.savez_compressed(args.output, **weights)
    np.savez_compressed(args.output, **weights | {"verdict": fitted_verdict(kinds, args.seed)})


if __name__ == "__main__":
    main()
