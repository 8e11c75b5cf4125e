"""Subpixel outlines from one image, and a finer image from several.

`restore` and `mean_field` are the two papers exactly. `measure` and `superresolve` answer the same
questions as well as we can, with no parameters.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from subpixel_ref.errors import InputError as InputError

# Names load on first use, so that `--help` and the plain engine import only what they need.
_HOMES = {
    "InputError": "errors",
    "InvariantError": "errors",
    "Edge": "model.pixel",
    "Pixel": "model.pixel",
    "Vertex": "model.pixel",
    "Image": "model.image",
    "Omega1Image": "model.image",
    "Omega2Image": "model.image",
    "OmegaImage": "model.image",
    "Side": "model.states",
    "Model": "model.problem",
    "Problem": "model.problem",
    "energy": "model.energy",
    "Schedule": "stages.schedule",
    "run_stage": "reference.restoration",
    "save_result": "files.results",
    "load_result": "files.results",
    "gaussian_kernel": "model.blur",
    "restore": "reference.restoration",
    "mean_field": "reference.mean_field",
    "measure": "measurement.measure",
    "superresolve": "fusion.superresolve",
    "plot": "files.pictures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
