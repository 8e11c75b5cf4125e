"""The golden runs of the paper's examples. `python -m tests.golden.runs` rewrites their files."""

import hashlib
import json
from pathlib import Path

import numpy as np

from subpixel_ref import restore
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5, EXAMPLE_6

RUNS = {
    "example-3-beta-25": (EXAMPLE_3, 25),
    "example-5-beta-50": (EXAMPLE_5, 50),
    "example-5-beta-450": (EXAMPLE_5, 450),
    "example-6-beta-300": (EXAMPLE_6, 300),
}


def path_of(name):
    return Path(__file__).with_name(f"{name}.json")


def digest(numbers):
    """Only for numbers that every machine gets to the last bit."""
    return hashlib.sha256((np.asarray(numbers) + 0.0).astype("<f8").tobytes()).hexdigest()


def outcome(name, engine="vectorised"):
    example, beta = RUNS[name]
    result = restore(example.record(), **example.options | {"beta": beta}, engine=engine)
    last = result.stages[-1]
    return {
        "record": digest(result.record),
        "states": {
            f"stage {stage.number}": [
                "".join(f"{state:x}" for state in row) for row in stage.image.states
            ]
            for stage in result.stages[:3]
        },
        "annealed thetas": digest(last.annealed.image.thetas),
        "energies": [round(stage.energy, 6) for stage in result.stages],
        "mean sweep energies": [
            round(float(np.mean(result.stages[k].sweep_energies)), 6) for k in (0, 1, 3)
        ],
        "thetas": " ".join(f"{theta:.4f}" for theta in last.image.thetas),
    }


if __name__ == "__main__":
    for name in RUNS:
        path_of(name).write_text(json.dumps(outcome(name), indent=1) + "\n")
        print(f"wrote {path_of(name)}")
