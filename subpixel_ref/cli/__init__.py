"""The `subpixel-ref` program."""
