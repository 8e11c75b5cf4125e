"""Small files in the formats of instruments. Those that no library writes are packed here."""

import struct
from contextlib import nullcontext
from types import SimpleNamespace

import av
import imagecodecs
import mrcfile
import numpy as np
from astropy.io import fits


def video(path, frames, codec="ffv1", pixel_format="gray", rotation=0, aspect=1, **options):
    """By default it is lossless. MP4 has its index first, so a part of the file still opens."""
    layout = {} if str(path).endswith(".avi") else {"movflags": "faststart"}
    with av.open(str(path), "w", options=layout) as file:
        stream = file.add_stream(codec, rate=25, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape[:2], pixel_format
        encoder.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            kind = "rgb24" if frame.ndim == 3 else "gray" if frame.itemsize == 1 else "gray16le"
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), format=kind)))
        file.mux(stream.encode())


def fits_file(path, stack, unit=fits.ImageHDU, **cards):
    """The pixels are 0.5 arcsec high and 0.25 wide."""
    header = fits.Header({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", **cards})
    header.update(CDELT1=-0.25 / 3600, CDELT2=0.5 / 3600)
    fits.HDUList([fits.PrimaryHDU(), unit(stack, header)]).writeto(path)


def mrc(path, stack):
    with mrcfile.new(path, stack) as file:
        file.voxel_size = 2.5, 5, 30


def czi(path, tiles, compression=0):
    """Each tile is its pixels and its start on each axis, and 2 after them in a pyramid."""

    def segment(name, data):
        return struct.pack("<16sqq", name, len(data), len(data)) + data

    sizes = "".join(
        f'<Distance Id="{axis}"><Value>{size}</Value></Distance>'
        for axis, size in (("X", 2.5e-7), ("Y", 5e-7))
    )
    xml = f"<Image><Metadata><Scaling><Items>{sizes}</Items></Scaling></Metadata></Image>".encode()
    start, entries = 32 + 512, []
    body = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    for pixels, starts, *factor in tiles:
        stored = dict.fromkeys(["X", "Y", *starts], 1) | dict(zip("YX", pixels.shape, strict=False))
        kind, place = 3 if pixels.ndim == 3 else pixels.itemsize - 1, start + len(body)
        entry = struct.pack(
            "<2siqiiB5xi", b"DV", kind, place, 0, compression, any(factor), len(stored)
        )
        for axis, n in stored.items():
            size = n * factor[0] if factor and axis in "XY" else n
            entry += struct.pack("<4siifi", axis.encode(), starts.get(axis, 0), size, 0, n)
        data = (pixels[..., ::-1] if pixels.ndim == 3 else pixels).tobytes()
        if compression:  # Zstandard, with the low bytes before the high ones
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        entries.append(entry)
        header = struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0")
        body += segment(b"ZISRAWSUBBLOCK", header + data)
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, start + len(body), start, 0, 0).ljust(512, b"\0")
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory)


def lif(path, *images):
    """Each is 16-bit pixels and a letter for each axis. Steps are 0.25, 0.5 and 2 µm in X, Y, Z."""
    elements, blocks = "", b""
    for n, (pixels, axes) in enumerate(images):
        steps = {"X": 2.5e-7, "Y": 5e-7, "Z": 2e-6, "T": 1}
        dimensions = "".join(
            f'<DimensionDescription DimID="{"XYZT".index(axis) + 1}" NumberOfElements="{length}" '
            f'Origin="0" Length="{steps[axis] * (length - 1)}" Unit="m" '
            f'BytesInc="{stride}" BitInc="0"/>'
            for axis, length, stride in zip(axes, pixels.shape, pixels.strides, strict=True)
        )
        elements += (
            f'<Element Name="s{n}"><Data><Image><ImageDescription><Channels><ChannelDescription '
            'DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" Min="0" Max="1" '
            'Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" BitInc="0"/></Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="b{n}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 18, 0x2A, pixels.nbytes, 0x2A, 2)
        blocks += f"b{n}".encode("utf-16-le") + pixels.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="all">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(header + xml.encode("utf-16-le") + blocks)


def dm(path, stack):
    """A thumbnail, then 16-bit pixels that are 0.5 nm high and 0.25 wide."""
    version = int(path.suffix[-1])

    def numbers(*values):
        return struct.pack(f">{len(values)}{'I' if version == 3 else 'Q'}", *values)

    def packed(value):
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else [("", each) for each in value]
            return b"\0\1" + numbers(len(items)) + b"".join(entry(*item) for item in items)
        if isinstance(value, str):
            value = np.frombuffer(value.encode("utf-16-le"), "<u2")
        if isinstance(value, np.ndarray):
            return b"%%%%" + numbers(3, 20, 4, value.size) + value.astype("<u2").tobytes()
        code, layout = (6, "<f") if isinstance(value, float) else (5, "<I")
        return b"%%%%" + numbers(1, code) + struct.pack(layout, value)

    def entry(name, value):
        data, kind = packed(value), 20 if isinstance(value, dict | list) else 21
        length = numbers(len(data)) if version == 4 else b""
        return struct.pack(">BH", kind, len(name)) + name.encode() + length + data

    def image(pixels):
        axes = [{"Origin": 0.0, "Scale": scale, "Units": "nm"} for scale in (0.25, 0.5)]
        data = {"Calibrations": {"Dimension": axes}, "Data": pixels, "DataType": 10}
        return {"ImageData": data | {"Dimensions": list(pixels.shape[::-1])}}

    tags = packed(
        {"ImageList": [image(np.ones((2, 2))), image(stack)], "Thumbnails": [{"ImageIndex": 0}]}
    )
    path.write_bytes(struct.pack(">I", version) + numbers(len(tags)) + b"\0\0\0\1" + tags)


def nd2_stand_in(pixels, axes, recorded=None):
    """Return what stands for `nd2.ND2File`, since nothing writes ND2."""
    frames = pixels.reshape(-1, *pixels.shape[min(map(axes.index, set(axes) & set("CY"))) :])
    volume = SimpleNamespace(axesCalibrated=(True, True, False), axesCalibration=(0.25, 0.5, 1))
    file = SimpleNamespace(
        is_legacy=False,
        sizes=dict(zip(axes, pixels.shape, strict=True)),
        attributes=SimpleNamespace(sequenceCount=recorded or len(frames)),
        metadata=SimpleNamespace(channels=[SimpleNamespace(volume=volume)]),
        read_frame=frames.__getitem__,
        open=lambda: None,
        close=lambda: None,
    )
    return lambda path: nullcontext(file)
