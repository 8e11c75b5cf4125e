"""`subpixel-ref sample`: draws from the posterior of one image."""

import argparse
from typing import Any

from subpixel_ref import defaults
from subpixel_ref.cli import options, restore
from subpixel_ref.cli.progress import progress_bar

SUMMARY = "Draw outlines from the posterior of Gavin & Jennison's model"
EXAMPLE = "subpixel-ref sample fungus.png -o results --draws 1000"

_SIZES: dict[str, Any] = {
    "draws": defaults.DRAWS,
    "warmup": defaults.WARMUP,
    "chains": defaults.CHAINS,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    restore.add_restoration_arguments(parser)
    group = parser.add_argument_group("sampling, which starts from the restoration")
    for name, meaning in {
        "draws": "sweeps that each chain keeps",
        "warmup": "sweeps before those",
        "chains": "independent runs, to compare",
    }.items():
        group.add_argument(
            f"--{name}", type=int, metavar="N", help=f"{meaning} (default: {_SIZES[name]})"
        )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.reference.sampling import Posterior, check_size, sample
    from subpixel_ref.workflows.restoration_outputs import produce_posterior

    sizes = _SIZES | options.given(args, *_SIZES)
    with restore.restoration_job(args, "sample") as job:
        check_size(**sizes, pixels=job.plane.record.size)  # before the restoration takes its time

        def work() -> Posterior:
            result = job.restore()
            with progress_bar("sample") as progress:
                chain_options = sizes | options.given(args, "seed", "engine")
                return sample(result, progress=progress, **chain_options)

        print(produce_posterior(job.folder, job.plane, job.options | sizes, work))
    return 0
