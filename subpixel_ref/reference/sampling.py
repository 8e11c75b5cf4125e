"""Draws from the posterior (2.5) over all of Ω, which GJ97 leaves undone. It is ours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subpixel_ref import arguments, defaults, limits
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.problem import Model
from subpixel_ref.posterior.diagnostics import AGREEMENT, Estimate, estimate
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.reference.chains import make_chains
from subpixel_ref.reference.dispersal import dispersed
from subpixel_ref.reference.rerouting import Rerouting, last_image
from subpixel_ref.reference.results import Restoration, Snapshot
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.stages.stream import MAX_SEED
from subpixel_ref.vectorised.blur import ArrayProblem

QUANTITIES = ("area", "edge_length", "vertices", "energy")
IMAGES_KEPT = 20
CAUTION = (
    "The paper's model shrinks objects, so these intervals often miss: for sizes, use measure."
)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The draws of `sample`."""

    record: Floats
    model: Model
    #: "area" (margin included), "edge_length", "vertices" and "energy", indexed by [chain, draw].
    traces: Mapping[str, Floats]
    #: Each pixel's mean share of foreground. Like an image, it includes the margin.
    coverage: Floats
    #: A few of the draws, spread over the run and taken from each chain in turn.
    snapshots: Sequence[Snapshot]

    @cached_property
    def images(self) -> list[OmegaImage]:
        """The images of `snapshots`."""
        return [in_omega(kept.image) for kept in self.snapshots]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """For each trace, its `mean`, `low`, `high`, `r_hat` and `effective_draws`."""
        return {name: estimate(trace) for name, trace in self.traces.items()}

    @property
    def notes(self) -> list[str]:
        """Reasons not to trust the draws. There are none if the chains agree."""
        if math.isnan(self.estimates["area"].r_hat):
            return ["there are too few draws to tell whether the chains agree"]
        unsettled = [name for name, found in self.estimates.items() if found.r_hat > AGREEMENT]
        advice = "give more warm-up and draws; if that does not help, they are in different modes"
        disagree = f"the chains disagree on {', '.join(unsettled)} (R-hat over {AGREEMENT})"
        return [f"{disagree}: {advice}"] if unsettled else []

    def summary(self) -> str:
        """Return each quantity's mean, 95% interval, R-hat and effective sample size, and notes."""
        chains, draws = self.traces["area"].shape
        heads = f"{'mean':>12}{'2.5%':>12}{'97.5%':>12}{'R-hat':>8}{'ESS':>8}"
        lines = [f"{f'{chains} x {draws} draws':<18}{heads}"]
        for name, (mean, low, high, r_hat, effective) in self.estimates.items():
            values = "".join(f" {value:11.3f}" for value in (mean, low, high))
            lines.append(f"{name:<18}{values} {r_hat:7.3f} {effective:7.0f}")
        lines.append(CAUTION)
        return "\n".join(lines + [f"note: {note}" for note in self.notes])

    def __repr__(self) -> str:
        rows, cols = self.record.shape
        return f"<Posterior of a {rows}x{cols} record>\n{self.summary()}"


def sample(
    result: Restoration | Rerouting,
    *,
    draws: int = defaults.DRAWS,
    warmup: int = defaults.WARMUP,
    chains: int = defaults.CHAINS,
    seed: int = defaults.SEED,
    engine: str = defaults.ENGINE,
    progress: Progress = no_progress,
) -> Posterior:
    """Return draws from the posterior (2.5) over all of Ω. This goes beyond Algorithm 1.

    Parameters
    ----------
    result : Restoration or Rerouting
        Gives the record and the model. The first chain starts at its image. The others start with
        its vertices scattered, and with the faint objects and holes that it may have missed.
    draws, warmup : int
        The sweeps of each chain that are kept, and those before them that are not.
    chains : int
        How many chains to run.
    seed, engine, progress
        As for `restore`.

    Examples
    --------
    >>> from subpixel_ref import restore
    >>> first = restore([[0.2, 0.9]], foreground=1, background=0, noise_sd=0.3, beta=2, blur_sd=0)
    >>> sample(first, draws=30, warmup=10).traces["area"].shape
    (4, 30)
    """
    start, record, model = last_image(result), result.record, result.model
    check_size(draws, warmup, chains, record.size)
    seed, problem = arguments.whole("seed", seed, 0, MAX_SEED), ArrayProblem(record, model)
    others = [dispersed(start.arrays, problem, seed, chain) for chain in range(1, chains)]
    running = make_chains(engine, [start.arrays, *others], problem, seed)

    traces = np.empty((len(QUANTITIES), chains, draws))
    coverage = np.zeros(problem.blur.scene_shape)
    snapshots: list[Snapshot] = []
    kept = set(np.linspace(draws - 1, 0, IMAGES_KEPT, endpoint=False, dtype=int).tolist())
    for t, draw in enumerate(range(-warmup, draws), start=1):
        running.sweep(t, temperature=1.0)
        if draw >= 0:
            traces[:, :, draw] = running.statistics()
            coverage += running.proportions().sum(axis=0)
        if draw in kept:
            chain = len(snapshots) % chains
            snapshots.append(Snapshot(running.image(chain), float(traces[-1, chain, draw])))
        progress(t / (warmup + draws))
    named = dict(zip(QUANTITIES, traces, strict=True))
    return Posterior(record, model, named, coverage / (chains * draws), snapshots)


def check_size(draws: int, warmup: int, chains: int, pixels: int) -> None:
    draws = arguments.whole("draws", draws, 1, limits.MAX_CHAIN_SWEEPS)
    warmup = arguments.whole("warmup", warmup, 0, limits.MAX_CHAIN_SWEEPS)
    chains = arguments.whole("chains", chains, 1, limits.MAX_CHAINS)
    for name, size, limit in (
        ("warmup + draws", warmup + draws, limits.MAX_CHAIN_SWEEPS),
        ("chains x draws", chains * draws, limits.MAX_DRAWS),
        ("chains x pixels", chains * pixels, limits.MAX_PIXELS),
    ):
        if size > limit:
            raise InputError(f"{name} is {size:,}, past the limit of {limit:,}")
