"""One small scene, and the many ways in which people save it."""

import struct
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import Image


def discs(shape=(24, 31), circles=((8.3, 7.6, 4.0), (21.5, 15.2, 3.0)), seed=0):
    """An 8-bit record of bright discs, each given as (x, y, radius)."""
    y, x = (np.indices(np.multiply(shape, 8)) + 0.5) / 8
    inside = sum(np.hypot(x - cx, y - cy) < radius for cx, cy, radius in circles)
    share = inside.reshape(shape[0], 8, shape[1], 8).mean(axis=(1, 3))
    noise = np.random.default_rng(seed).normal(0, 1, shape)
    return np.round(30 + 180 * share + noise).astype(np.uint8)


SCENE = discs()


def rgb(grey):
    return np.dstack([grey] * 3)


def opaque(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def png_chunks(*chunks):
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in (*chunks, (b"IEND", b""))
    )


def png_header(rows, columns, depth=8, interlaced=False):
    return b"IHDR", struct.pack(">IIBBBBB", columns, rows, depth, 0, 0, 0, interlaced)


def _interlaced_png(path, grey):
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    lines = [
        b"\0" + row.astype(">u2").tobytes()
        for top, down, left, across in [*passes, (1, 2, 0, 1)]
        for row in grey[top::down, left::across]
    ]
    data = zlib.compress(b"".join(lines))
    path.write_bytes(png_chunks(png_header(*grey.shape, 16, True), (b"IDAT", data)))


_SHUFFLED = np.random.default_rng(0).permutation(256).astype(np.uint8)


def _indices(grey):
    return np.argsort(_SHUFFLED).astype(np.uint8)[grey]


def _palette_image(path, grey):
    image = Image.fromarray(_indices(grey))
    image.putpalette(_SHUFFLED.repeat(3).tobytes())
    image.save(path)


def _turned(path, grey):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(grey)).save(path, exif=exif)


def _tiff(change=np.asarray, **options):
    return lambda path, grey: tifffile.imwrite(path, change(grey), **options)


def _pillow(change=np.asarray, **options):
    return lambda path, grey: Image.fromarray(change(grey)).save(path, **options)


def _png(change):
    return lambda path, grey: path.write_bytes(imagecodecs.png_encode(change(grey)))


def _coded(encode, change=np.asarray, **options):
    return lambda path, grey: path.write_bytes(encode(change(grey), **options))


def netpbm(pixels, highest):
    kind, (rows, columns) = 5 + (pixels.ndim == 3), pixels.shape[:2]
    header = f"P{kind}\n# made by a camera\n{columns} {rows}\n{highest}\n"
    return header.encode() + pixels.astype("u1" if highest < 256 else ">u2").tobytes()


def _plain_pgm(path, grey):
    np.savetxt(path, grey, "%d", header="P2 {1} {0} # size\n1000".format(*grey.shape), comments="")


def save_frames(path, frames, **options):
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, **options)


def _text(**options):
    return lambda path, grey: np.savetxt(path, grey, **options)


_TINT = np.stack([_SHUFFLED, _SHUFFLED[::-1], _SHUFFLED]).astype(np.uint16) * 257

#: By file name, functions of (path, 8-bit grey) that must all read back as the same numbers.
WAYS = {
    "grey.png": _pillow(),
    "Größe 1.PNG": _pillow(),
    "grey16.png": _png(np.uint16),
    "interlaced16.png": _interlaced_png,
    "rgb.png": _pillow(rgb),
    "rgb16.png": _png(lambda grey: rgb(grey).astype(np.uint16)),
    "grey_alpha.png": _pillow(opaque),
    "rgba.png": _pillow(lambda grey: opaque(rgb(grey))),
    "palette.png": _palette_image,
    "turned.png": _turned,
    "grey.bmp": _pillow(),
    "rgb.bmp": _pillow(rgb),
    "palette.bmp": _palette_image,
    "packbits.tif": _tiff(compression="packbits"),
    "big_endian_deflate.TIFF": _tiff(np.uint16, byteorder=">", compression="zlib"),
    "signed_lzw.tif": _tiff(np.int16, compression="lzw"),
    "float_predictor.tif": _tiff(np.float32, byteorder=">", compression="lzw", predictor=3),
    "packed12.tif": _tiff(np.uint16, bitspersample=12),
    "tiled_bigtiff.tif": _tiff(tile=(16, 16), bigtiff=True),
    "rgb16.tif": _tiff(lambda grey: rgb(grey).astype(np.uint16), photometric="rgb"),
    "rgba.tif": _pillow(lambda grey: opaque(rgb(grey))),
    "planar.tif": _tiff(lambda grey: np.stack([grey] * 3), photometric="rgb", planarconfig=2),
    "min_is_white.tif": _tiff(np.invert, photometric="miniswhite"),
    "palette.tif": _palette_image,
    "turned.tif": _tiff(np.rot90, extratags=[(274, "H", 1, 6)]),
    "imagej_lut.tif": _tiff(imagej=True, colormap=_TINT),
    "imagej_inverted_lut.tif": _tiff(
        photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None
    ),
    "plain.ome.tif": _tiff(),
    "big.btf": _tiff(bigtiff=True),
    "grey.gif": _pillow(),
    "palette.gif": _palette_image,
    "lossless.webp": _pillow(lossless=True),
    "grey.avif": _coded(imagecodecs.avif_encode, level=100),
    "grey.jp2": _pillow(),
    "rgb16.jp2": _coded(imagecodecs.jpeg2k_encode, lambda grey: rgb(grey).astype(np.uint16)),
    "bare.j2k": _coded(imagecodecs.jpeg2k_encode, np.int16, codecformat="j2k"),
    "grey.pgm": _pillow(),
    "grey12.pgm": _coded(netpbm, highest=4095),
    "plain.pgm": _plain_pgm,
    "rgb16.ppm": _coded(netpbm, rgb, highest=65535),
    "floats.pfm": _pillow(np.float32),
    "grey.tga": _pillow(),
    "grey.pcx": _pillow(),
    "rgb.qoi": _coded(imagecodecs.qoi_encode, rgb),
    "array.npy": lambda path, grey: np.save(path, np.asfortranarray(grey, ">f4")),
    "rgb.npy": lambda path, grey: np.save(path, rgb(grey)),
    "commas.csv": _text(fmt="%d", delimiter=","),
    "spaces.txt": _text(header="made by numpy"),
}
