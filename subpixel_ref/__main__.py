"""`python -m subpixel_ref` is the `subpixel-ref` program."""

from subpixel_ref.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
