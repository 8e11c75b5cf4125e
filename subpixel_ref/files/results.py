"""The result file of `restore`: versioned JSON that can be verified with nothing else to hand.

`spec/result-format.md` defines it.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import __version__, arguments, limits
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.json_text import read_json
from subpixel_ref.files.writing import write_whole
from subpixel_ref.model.blur import Blur
from subpixel_ref.model.energy import check_fits
from subpixel_ref.model.problem import Model
from subpixel_ref.reference.results import Restoration, Stage
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.stages.stream import MAX_SEED
from subpixel_ref.vectorised.image import ArrayImage

FORMAT, VERSION = "subpixel-ref/restoration", 1

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_LEVELS = ("foreground", "background", "noise_sd", "beta")
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}


def save_result(result: Restoration, path: str | os.PathLike[str]) -> Path:
    """Write the result file, whole or not at all."""
    if not isinstance(result, Restoration):
        kind = type(result).__name__
        raise InputError(f"a result file holds a run of restore, not a {kind}: see export")
    return write_whole(path, result_text(result))


def load_result(path: str | os.PathLike[str]) -> Restoration:
    """Return the result in a file, with every image checked against the invariants of its space.

    The energies are the file's own claims: `verify` recomputes them.
    """
    document = read_json(path)
    try:
        return result_from_json(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def result_text(result: Restoration) -> str:
    members = (f'"{name}": {json.dumps(value)}' for name, value in result_to_json(result).items())
    text = "{\n" + ",\n".join(members) + "\n}\n"
    if len(text) > limits.MAX_JSON_BYTES:
        raise InputError(f"the result is past the limit of {limits.MAX_JSON_BYTES:,} bytes")
    return text


def result_to_json(result: Restoration) -> dict[str, Any]:
    record = result.record
    is_whole = abs(record).max() < 2**53 and (record == record.round()).all()
    return {
        "format": FORMAT,
        "version": VERSION,
        "program": f"subpixel_ref {__version__}",
        "model": model_to_json(result.model),
        "estimated": dict(result.estimated),
        "schedule": asdict(result.schedule),
        "seed": None if result.seed is None else str(result.seed),  # past 2⁵³, JSON loses digits
        "stages": [
            {
                "stage": stage.number,
                "energy": stage.energy,
                "sweep_energies": list(stage.sweep_energies),
                "image": image_to_json(stage.arrays),
            }
            for stage in result.stages
        ],
        "record": (record.astype(np.int64) if is_whole else record).tolist(),
    }


def model_to_json(model: Model) -> dict[str, Any]:
    levels = {name: float(getattr(model, name)) for name in _LEVELS}
    return {**levels, "kernel": np.array(model.kernel, float).tolist()}


def image_to_json(x: ArrayImage) -> dict[str, Any]:
    """Return the states as one hexadecimal digit a pixel, and the thetas unless all are midway."""
    states = {"states": [row.tobytes().decode() for row in _HEX[x.states]]}
    return states if x.thetas is None else {**states, "thetas": x.thetas.tolist()}


def result_from_json(document: Any) -> Restoration:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'this is not a result file: it lacks "format": "{FORMAT}"')
    if (version := _member(document, "version", int)) != VERSION:
        raise InputError(f"this release reads version {VERSION} of the format, not {version}")
    record = _numbers(document, "record", 2)
    model = model_from_json(_member(document, "model", dict))
    model.check_range(float(abs(record).max()))
    blur = Blur(model.kernel, (record.shape[0], record.shape[1]))
    stages = [_stage_from_json(entry, blur) for entry in _member(document, "stages", list)]
    numbers = [stage.number for stage in stages]
    if numbers != sorted({*numbers, 4}):
        raise InputError(f"stages must be in order and end with Stage 4, but are {numbers[:9]}")
    schedule = _member(document, "schedule", dict)
    estimated = _member(document, "estimated", dict) if "estimated" in document else {}
    return Restoration(
        record,
        model,
        Schedule(*(_member(schedule, name) for name in ("sweeps", "start", "end"))),
        _seed_from_json(document.get("seed")),
        tuple(stages),
        {name: arguments.finite("an estimate", value) for name, value in estimated.items()},
    )


def model_from_json(entry: Mapping[str, Any]) -> Model:
    levels = {name: arguments.finite(name, _member(entry, name)) for name in _LEVELS}
    return Model(kernel=_numbers(entry, "kernel", 2).tolist(), **levels)


def image_from_json(entry: Mapping[str, Any], stage: int, margin: tuple[int, int]) -> ArrayImage:
    """Return the image as it is written. Its `check()` tests the invariants."""
    rows = _member(entry, "states", list)
    if not rows or not all(isinstance(r, str) and re.fullmatch("[0-9a-fA-F]+", r) for r in rows):
        raise InputError("states must be a list of strings of hexadecimal digits, one for each row")
    if len(set(map(len, rows))) > 1:
        raise InputError("the rows of states must be equally long")
    digits = np.frombuffer("".join(rows).lower().encode(), np.uint8)
    states = np.searchsorted(_HEX, digits).astype(np.uint8).reshape(len(rows), -1)
    thetas = _numbers(entry, "thetas", 1) if "thetas" in entry else None
    return ArrayImage(stage, states, margin, thetas)


def _stage_from_json(entry: Any, blur: Blur) -> Stage:
    number = arguments.whole("stage", _member(entry, "stage"), 1, 4)
    image = image_from_json(_member(entry, "image", dict), number, blur.margin)
    check_fits(image.states.shape, blur)
    energies = _numbers(entry, "sweep_energies", 1).tolist() if "sweep_energies" in entry else ()
    energy = arguments.finite("energy", _member(entry, "energy"))
    image.check()
    return Stage(image, energy, number, tuple(energies))


def _seed_from_json(seed: Any) -> int | None:
    if isinstance(seed, str) and re.fullmatch("[0-9]{1,20}", seed):
        seed = int(seed)
    return None if seed is None else arguments.whole("seed", seed, 0, MAX_SEED)


def _member(entry: Any, name: str, kind: type[Any] = object) -> Any:
    if not isinstance(entry, Mapping) or name not in entry:
        raise InputError(f'"{name}" is missing')
    if not isinstance(entry[name], kind):
        raise InputError(f'"{name}" must be {_KINDS[kind]}')
    return entry[name]


def _numbers(entry: Mapping[str, Any], name: str, dimensions: int) -> Floats:
    values = _member(entry, name, list)
    if dimensions == 1 and not values:
        return np.zeros(0)
    return arguments.real_array(name, values, (dimensions,))
