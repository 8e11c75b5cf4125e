"""This implementation as a port: `serve(ReferencePort())` is the `adapter` command."""

from dataclasses import dataclass

from subpixel_ref.conformance.port_gj97 import Gj97Port
from subpixel_ref.conformance.port_na import NaPort


@dataclass(frozen=True)
class ReferencePort(Gj97Port, NaPort):
    """Every operation of both papers, on the engine "vectorised" or "plain"."""
