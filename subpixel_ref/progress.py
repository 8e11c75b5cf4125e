"""How a long run tells its caller how far it is."""

from collections.abc import Callable

#: Called now and then with the share of the work done, from 0 to 1.
Progress = Callable[[float], None]


def no_progress(share: float) -> None:
    """The `Progress` that shows nothing."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Return the `Progress` for a step that takes the whole run from `start` to `end`."""
    return lambda share: progress(start + share * (end - start))


def never_falling(progress: Progress) -> Progress:
    """Return the `Progress` for a run that may have to start again."""
    most = 0.0

    def report(share: float) -> None:
        nonlocal most
        progress(most := max(most, share))

    return report
