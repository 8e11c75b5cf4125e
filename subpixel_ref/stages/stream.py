"""The random stream: each uniform is a pure function of the seed and of where it is used (D19).

So any language can reproduce it, and the order in which sites are evaluated cannot change it.
The same lines serve a Python integer and an array of `uint64`.
"""

from typing import Any

_MASK = 2**64 - 1
MAX_SEED = _MASK


def splitmix64(seed: int, index: Any) -> Any:
    """Return output number `index`, from 0, of the SplitMix64 generator started at `seed`.

    >>> hex(splitmix64(seed=0, index=0))
    '0xe220a8397b1dcdaf'
    """
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) & _MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


def uniform(seed: int, stage: int, sweep: Any, site: Any, draw: int = 0) -> Any:
    """Return (k + ½) / 2⁵² for 52 random bits k, which is exact and strictly inside (0, 1).

    Sweeps count from 1. `site` counts from 0 in raster order: pixels in Stages 1 and 2, and
    vertices in Stage 4, where draw 0 is the proposal and draw 1 decides on it.
    """
    index = (stage << 56) + (sweep << 36) + draw + 2 * site
    return ((splitmix64(seed, index) >> 12) + 0.5) * 2.0**-52
