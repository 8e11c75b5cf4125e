"""Draw the gallery's pictures again, from its own examples: `python -m tests.docs.gallery`."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.docs.reference_pages import DOCS
from tests.spec.test_examples import run_examples

if __name__ == "__main__":
    pictures = DOCS.resolve() / "pictures"
    page = (DOCS / "gallery.md").read_text("utf-8")
    with TemporaryDirectory() as scratch, chdir(scratch):
        run_examples(page, "gallery.md")
        for path in Path().glob("*.png"):
            with Image.open(path) as overlay:
                overlay.convert("RGB").reduce(2).quantize(128, Image.Quantize.FASTOCTREE).save(
                    pictures / path, optimize=True
                )
