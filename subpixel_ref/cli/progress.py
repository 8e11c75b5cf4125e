"""A progress bar that shows only on a terminal, and only once a run proves long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work done, from 0 to 1."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, desc=label, bar_format=layout, disable=None, delay=0.5) as bar:
        yield lambda share: bar.update(min(share, 1.0) - bar.n)
