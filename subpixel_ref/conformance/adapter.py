"""This implementation as a port: `serve(ReferencePort())` is the `adapter` command."""

from dataclasses import dataclass

from subpixel_ref.conformance.port_na import NaPort
from subpixel_ref.conformance.port_posterior import PosteriorPort


@dataclass(frozen=True)
class ReferencePort(PosteriorPort, NaPort):
    """Every operation of both papers, on the engine "vectorised" or "plain"."""
