"""The conformance kit: the power of the distribution level, and the time that checks take."""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import subpixel_ref as sr
from benchmarks.report import best_time, table
from subpixel_ref.conformance.adapter import ReferencePort
from subpixel_ref.conformance.cases import load_cases
from subpixel_ref.conformance.compare import compare_results
from subpixel_ref.conformance.runner import conform, run_in_process
from subpixel_ref.conformance.verify import verify
from subpixel_ref.reference.examples import EXAMPLE_5

SEEDS = range(1, 9)
SLIPS = {
    "None": {},
    "β 10% high": {"beta": 1.1},
    "β 25% high": {"beta": 1.25},
    "σ 10% high": {"noise_sd": 1.1},
}


def section() -> str:
    return "\n\n".join(["## Conformance", _power(), _full_runs(), _checks()])


def _sampler(factors: dict[str, float]) -> object:
    def sample(model: dict[str, Any], **inputs: Any) -> Any:
        wrong = model | {name: factor * model[name] for name, factor in factors.items()}
        return ReferencePort("plain").sample(model=wrong, **inputs)

    return SimpleNamespace(sample=sample)


def _power() -> str:
    rows = []
    stages = [load_cases(id=f"gj97/distribution/stage-{stage}-*") for stage in (1, 2, 4)]
    for slip, factors in SLIPS.items():
        port = _sampler(factors)
        counts = [
            sum(
                any(run_in_process(case, port, seed=seed).verdict != "passed" for case in cases)
                for seed in SEEDS
            )
            for cases in stages
        ]
        rows.append((slip, *counts))
    return (
        "The distribution level, on our sampler with one parameter wrong. Each entry says for how "
        f"many of {len(SEEDS)} seeds a case of that stage failed. The step level catches such "
        "slips for certain.\n\n"
    ) + table(("Slip", "Stage 1", "Stage 2", "Stage 4"), rows)


def _full_runs() -> str:
    cases, rows = load_cases(), []
    for engine in ("vectorised", "plain"):
        start = time.perf_counter()
        run = conform([sys.executable, "-m", "subpixel_ref", "adapter", "--engine", engine], cases)
        seconds = time.perf_counter() - start
        passed = sum(outcome.verdict == "passed" for outcome in run.outcomes)
        rows.append((engine, f"{passed} of {len(cases)}", f"{seconds:.0f}"))
    return table(("Our adapter", "Cases passed", "Seconds"), rows)


def _checks() -> str:
    record = np.pad(EXAMPLE_5.record(), ((0, 471), (0, 461)), "symmetric")
    results = []
    unit = best_time(lambda: results.append(sr.restore(record, **EXAMPLE_5.options)))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = sr.save_result(results[0], Path(folder) / "result.json")
        for name, work in {
            "`verify`, with the reference's three runs": lambda: verify(path),
            "`verify` with `seeds=0`": lambda: verify(path, seeds=0),
            "`compare_results`": lambda: compare_results(path, path),
        }.items():
            rows.append((name, f"{best_time(work) / unit:.2f}"))
    return table(("On a 512x512 result file", "Time, over that of `restore`"), rows)
