"""Name the paths that a command passed over."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path


def print_skipped(skipped: Mapping[Path, str]) -> None:
    """Print a line for each reason."""
    by_reason = defaultdict(list)
    for path, reason in skipped.items():
        by_reason[reason].append(str(path))
    for reason, paths in by_reason.items():
        print(f"skipped {', '.join(paths)}: {reason}")
