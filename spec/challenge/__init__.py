"""Makes the records of `subpixel-ref challenge`, and the reference's energies on them."""
