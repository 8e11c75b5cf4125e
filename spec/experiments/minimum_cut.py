"""The true optimum of Stage 1 when there is no blur, which is a minimum cut of the pixel grid."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from subpixel_ref import Model, Omega1Image
from subpixel_ref.array_types import Floats
from subpixel_ref.model.states import FOREGROUND

UNITS = 1000  # capacities are whole numbers, so the cut is exact if energies are in thousandths


def optimum(record: Floats, model: Model) -> Omega1Image:
    """Return the image of Ω1 of least energy. Pixels on the source's side are foreground."""
    pixels = np.arange(record.size).reshape(record.shape)
    source, sink = record.size, record.size + 1
    misfits = [(record - level) ** 2 for level in (model.background, model.foreground)]
    saving = (misfits[0] - misfits[1]) / (2 * model.noise_sd**2)  # from being foreground
    links = [(source, pixels, saving.clip(0)), (pixels, sink, (-saving).clip(0))]
    for first, second in ((pixels[:-1], pixels[1:]), (pixels[:, :-1], pixels[:, 1:])):
        links += [(first, second, model.beta), (second, first, model.beta)]
    tails, heads, costs = np.hstack([np.reshape(np.broadcast_arrays(*x), (3, -1)) for x in links])
    ends = tails.astype(np.int32), heads.astype(np.int32)
    graph = csr_array((np.round(costs * UNITS).astype(np.int32), ends), (sink + 1, sink + 1))
    spare = (graph - maximum_flow(graph, source, sink).flow) > 0
    reached = breadth_first_order(spare, source, return_predecessors=False)
    return Omega1Image((FOREGROUND * np.isin(pixels, reached)).tolist())
