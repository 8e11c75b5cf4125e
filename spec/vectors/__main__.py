"""Rewrite the files in `conformance/vectors`."""

from spec.vectors.documents import documents, text
from subpixel_ref.conformance.cases import FOLDER
from subpixel_ref.files.writing import write_whole

if __name__ == "__main__":
    for name, document in documents().items():
        print(write_whole(FOLDER / name, text(document)))
