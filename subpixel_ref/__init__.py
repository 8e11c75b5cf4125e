"""Subpixel outlines from one image, and a finer image from several.

`restore` and `mean_field` are the two papers exactly. `measure` and `superresolve` answer the same
questions as well as we can, with no parameters.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from subpixel_ref.conformance.compare import compare_results as compare_results
    from subpixel_ref.conformance.verify import verify as verify
    from subpixel_ref.errors import InputError as InputError
    from subpixel_ref.errors import InvariantError as InvariantError
    from subpixel_ref.files.export.exports import export as export
    from subpixel_ref.files.export.pictures import plot as plot
    from subpixel_ref.files.read.planes import Plane as Plane
    from subpixel_ref.files.read.reading import Frames as Frames
    from subpixel_ref.files.read.reading import read_frames as read_frames
    from subpixel_ref.files.read.reading import read_plane as read_plane
    from subpixel_ref.files.read.reading import read_planes as read_planes
    from subpixel_ref.files.results import load_result as load_result
    from subpixel_ref.files.results import save_result as save_result
    from subpixel_ref.fusion.result import Superresolution as Superresolution
    from subpixel_ref.fusion.superresolve import superresolve as superresolve
    from subpixel_ref.imaging.burst import Reconstruction as Reconstruction
    from subpixel_ref.measurement.measure import measure as measure
    from subpixel_ref.measurement.result import FittedModel as FittedModel
    from subpixel_ref.measurement.result import MeasuredObject as MeasuredObject
    from subpixel_ref.measurement.result import Measurement as Measurement
    from subpixel_ref.measurement.result import Totals as Totals
    from subpixel_ref.model.blur import gaussian_kernel as gaussian_kernel
    from subpixel_ref.model.energy import energy as energy
    from subpixel_ref.model.image import Image as Image
    from subpixel_ref.model.image import Omega1Image as Omega1Image
    from subpixel_ref.model.image import Omega2Image as Omega2Image
    from subpixel_ref.model.image import OmegaImage as OmegaImage
    from subpixel_ref.model.pixel import Edge as Edge
    from subpixel_ref.model.pixel import Pixel as Pixel
    from subpixel_ref.model.pixel import Vertex as Vertex
    from subpixel_ref.model.problem import Model as Model
    from subpixel_ref.model.problem import Problem as Problem
    from subpixel_ref.model.states import Side as Side
    from subpixel_ref.reference import examples as examples
    from subpixel_ref.reference.mean_field import MeanFieldResult as MeanFieldResult
    from subpixel_ref.reference.mean_field import mean_field as mean_field
    from subpixel_ref.reference.rerouting import Rerouting as Rerouting
    from subpixel_ref.reference.rerouting import reroute as reroute
    from subpixel_ref.reference.restoration import restore as restore
    from subpixel_ref.reference.restoration import run_stage as run_stage
    from subpixel_ref.reference.results import Restoration as Restoration
    from subpixel_ref.reference.results import Stage as Stage
    from subpixel_ref.reference.results import Sweep as Sweep
    from subpixel_ref.reference.sampling import Posterior as Posterior
    from subpixel_ref.reference.sampling import sample as sample
    from subpixel_ref.stages.schedule import Schedule as Schedule
    from subpixel_ref.workflows.batch import measure_files as measure_files
    from subpixel_ref.workflows.batch_image import ImageReport as ImageReport

# Names load on first use, so that `--help` and the plain engine import only what they need.
_HOMES = {
    "restore": "reference.restoration",
    "run_stage": "reference.restoration",
    "reroute": "reference.rerouting",
    "sample": "reference.sampling",
    "mean_field": "reference.mean_field",
    "measure": "measurement.measure",
    "superresolve": "fusion.superresolve",
    "Measurement": "measurement.result",
    "MeasuredObject": "measurement.result",
    "Totals": "measurement.result",
    "FittedModel": "measurement.result",
    "Restoration": "reference.results",
    "Stage": "reference.results",
    "Sweep": "reference.results",
    "Rerouting": "reference.rerouting",
    "Posterior": "reference.sampling",
    "Reconstruction": "imaging.burst",
    "Superresolution": "fusion.result",
    "MeanFieldResult": "reference.mean_field",
    "Plane": "files.read.planes",
    "Frames": "files.read.reading",
    "ImageReport": "workflows.batch_image",
    "Pixel": "model.pixel",
    "Vertex": "model.pixel",
    "Edge": "model.pixel",
    "Side": "model.states",
    "Image": "model.image",
    "Omega1Image": "model.image",
    "Omega2Image": "model.image",
    "OmegaImage": "model.image",
    "Model": "model.problem",
    "Problem": "model.problem",
    "energy": "model.energy",
    "gaussian_kernel": "model.blur",
    "Schedule": "stages.schedule",
    "read_plane": "files.read.reading",
    "read_planes": "files.read.reading",
    "read_frames": "files.read.reading",
    "measure_files": "workflows.batch",
    "export": "files.export.exports",
    "plot": "files.export.pictures",
    "save_result": "files.results",
    "load_result": "files.results",
    "verify": "conformance.verify",
    "compare_results": "conformance.compare",
    "InputError": "errors",
    "InvariantError": "errors",
}
__all__ = [*_HOMES, "examples"]


def __getattr__(name: str) -> Any:
    if name == "examples":
        return import_module(f"{__name__}.reference.examples")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
