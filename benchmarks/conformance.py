"""The conformance kit: the power of the distribution level, and the time that checks take."""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import subpixel_ref as sr
from benchmarks.report import best_time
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
    lines = [
        "The distribution level, on our sampler with one parameter wrong. Each entry says for how "
        f"many of {len(SEEDS)} seeds a case of that stage failed. The step level catches such "
        "slips for certain.\n",
        "| Slip | Stage 1 | Stage 2 | Stage 4 |\n| --- | --- | --- | --- |",
    ]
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
        lines.append(f"| {slip} | {' | '.join(map(str, counts))} |")
    return "\n".join(lines)


def _full_runs() -> str:
    cases, lines = load_cases(), ["| Our adapter | Cases passed | Seconds |\n| --- | --- | --- |"]
    for engine in ("vectorised", "plain"):
        start = time.perf_counter()
        run = conform([sys.executable, "-m", "subpixel_ref", "adapter", "--engine", engine], cases)
        seconds = time.perf_counter() - start
        passed = sum(outcome.verdict == "passed" for outcome in run.outcomes)
        lines.append(f"| {engine} | {passed} of {len(cases)} | {seconds:.0f} |")
    return "\n".join(lines)


def _checks() -> str:
    record = np.pad(EXAMPLE_5.record(), ((0, 471), (0, 461)), "symmetric")
    results = []
    unit = best_time(lambda: results.append(sr.restore(record, **EXAMPLE_5.options)))
    lines = ["| On a 512x512 result file | Time, over that of `restore` |\n| --- | --- |"]
    with tempfile.TemporaryDirectory() as folder:
        path = sr.save_result(results[0], Path(folder) / "result.json")
        for name, work in {
            "`verify`, with the reference's three runs": lambda: verify(path),
            "`verify` with `seeds=0`": lambda: verify(path, seeds=0),
            "`compare_results`": lambda: compare_results(path, path),
        }.items():
            lines.append(f"| {name} | {best_time(work) / unit:.2f} |")
    return "\n".join(lines)
