"""Parse the command line, run one command, and turn bad input into one line and exit status 2."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import NoReturn

from subpixel_ref import __version__
from subpixel_ref.errors import InputError

#: Each is a module here with `SUMMARY`, `EXAMPLE`, `add_arguments(parser)` and `run(args)`.
#: They import the library inside `run`, so that `--help` answers at once.
COMMANDS = (
    *("demo", "restore", "sample", "measure", "superresolve"),
    *("challenge", "grade", "conform", "adapter", "verify"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="subpixel-ref",
        description="Subpixel outlines from one image, and a finer image from several.",
        epilog="example:\n  subpixel-ref measure cells.tif -o results",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"subpixel_ref.cli.{name}")
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack σ, Ω or a file's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    try:
        with _signals_as_ctrl_c():
            status: int = args.run(args)
        print(end="", flush=True)  # so that a closed pipe shows here, and not as Python exits
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        return 141  # as after SIGPIPE
    except (InputError, OSError) as error:
        print(f"subpixel-ref: {error}", file=sys.stderr)
        return 2
    except MemoryError:  # where the size is known, the message is more exact
        advice = "use a smaller input, or close other programs"
        print(f"subpixel-ref: there is not enough memory for this input: {advice}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may have closed
            print("subpixel-ref: interrupted", file=sys.stderr)
        return 130
    return status


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """End as after Ctrl-C: with the tables written, and no worker or adapter left."""

    def interrupt(*_: object) -> None:
        for number in numbers:  # a closing terminal signals twice, which would cut the ending short
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    known = [getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    # One that is ignored, as under nohup, stays so.
    numbers = [number for number in known if number and signal.getsignal(number) == signal.SIG_DFL]
    with ExitStack() as afterwards:
        with suppress(ValueError):  # only the main thread may set a handler
            for number in numbers:
                afterwards.callback(signal.signal, number, signal.signal(number, interrupt))
        yield
