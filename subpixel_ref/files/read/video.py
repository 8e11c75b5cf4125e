"""Read MP4, MOV and AVI with PyAV, a frame at a time."""

import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.read import curves
from subpixel_ref.files.read.lazy import Box, Samples, in_blocks
from subpixel_ref.files.read.stack import Stack, check_size
from subpixel_ref.files.read.units import Calibration

_LIMIT = {"max_pixels": str(limits.MAX_PIXELS)}
# No other container is tried, since a playlist would open the files and addresses that it lists.
_OPTIONS = {"format_whitelist": "mov,avi", **_LIMIT}
#: A codec that predicts frames goes on refining a repeated one. With every frame of five real
#: bursts doubled, under H.264 and MPEG-4, nearly all repeats changed by less than this.
_REPEAT_CHANGE = 2 / 255
_BLANK_END = 16  # bytes: one entry of the index that ends an AVI
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # for each turn anticlockwise, in degrees
_CURVES = {8: None, 13: curves.SRGB}  # by the codes of ITU-T H.273: linear, and sRGB


@contextmanager
def open_video(path: Path) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        kind, length = struct.unpack("<4sI", file.read(8))
        if kind == b"RIFF" and length > path.stat().st_size:
            raise ValueError("its end is missing")
        file.seek(-min(_BLANK_END, path.stat().st_size), os.SEEK_END)
        ends_blank = not any(file.read())
    # A palette comes with the first packet only, so packets are listed from a second opening.
    with _opened(path) as listing, _opened(path) as container:
        track = _Track(container, listing, path.stat().st_size)
        if ends_blank and kind == b"RIFF" and track.count < container.streams.video[0].frames:
            raise ValueError("its end is missing")  # as after a copy that was broken off
        yield [_stack(track)]


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    with path.open("rb") as file, av.open(file, "r", options=_OPTIONS) as container:
        if not container.streams.video:
            raise InputError("the file has no video track")
        yield container


class _Track:
    """The frames of the first video track, which are quickest to take in order."""

    _number: int  # of the frame that was decoded last
    _frame: av.VideoFrame | None

    def __init__(self, container: InputContainer, listing: InputContainer, file_size: int) -> None:
        self._container, self._stream = container, container.streams.video[0]
        decoder = self._stream.codec_context
        if decoder is None:
            raise InputError("the video is cut short, or its codec is not one that FFmpeg decodes")
        if not decoder.width:  # FFmpeg forgets a size that it has refused
            raise InputError(
                f"its frames are damaged, or past the limit of {limits.MAX_PIXELS:,} pixels"
            )
        check_size((decoder.height, decoder.width), "YX")
        decoder.options = {**_LIMIT, "err_detect": "explode"}  # or damage is painted over
        if any(entry.pos + entry.size > file_size for entry in self._stream.index_entries):
            raise ValueError("its end is missing")
        packets = [
            (packet.pts or 0, packet.is_keyframe)
            for packet in listing.demux(video=0)
            if packet.size and not packet.is_discard
        ]
        if not packets:
            raise ValueError("it holds no frame")
        self.count, self._keyframes = len(packets), [0]
        # AVI does not say when frames that are stored out of order are shown.
        if container.format.name != "avi" or not decoder.has_b_frames:
            packets.sort()
            self._keyframes += [n for n, (_, is_key) in enumerate(packets) if is_key and n]
        self.repeat_change = (
            _REPEAT_CHANGE if decoder.codec.lossy and not decoder.codec.intra_only else 0
        )
        self.is_lossy, self.aspect = (
            decoder.codec.lossy,
            float(self._stream.sample_aspect_ratio or 1),
        )
        self._times = [time for time, _ in packets]
        self._decode_from(0)

    def frame(self, number: int) -> av.VideoFrame:
        keyframe = self._keyframes[bisect_right(self._keyframes, number) - 1]
        if not keyframe - 1 <= self._number <= number:
            self._start_at(keyframe)
        while self._number < number:
            self._number, self._frame = self._number + 1, next(self._frames, None)
        if self._frame is None or self._frame.is_corrupt:
            raise ValueError(f"frame {number} cannot be decoded")
        return self._frame

    def _start_at(self, keyframe: int) -> None:
        time = self._times[keyframe]
        self._container.seek(time if keyframe else min(self._times[0], 0), stream=self._stream)
        self._decode_from(keyframe)

    def _decode_from(self, keyframe: int) -> None:
        time = self._times[keyframe]
        # Frames that are shown before a keyframe may be stored after it, and need earlier ones.
        packets = self._container.demux(self._stream)
        wanted = (p for p in packets if not keyframe or p.pts is None or p.pts >= time)
        self._frames = (frame for packet in wanted for frame in packet.decode())
        self._number, self._frame = keyframe, next(self._frames, None)


def _stack(track: _Track) -> Stack:
    first = track.frame(0)
    is_deep = first.format.components[0].bits > 8
    if first.format.name.startswith("gray"):
        colours, pixel_format = 1, "gray16le" if is_deep else "gray"
    else:
        colours, pixel_format = 3, "rgb48le" if is_deep else "rgb24"

    def part(number: int, box: Box) -> Samples:
        frame = track.frame(number)
        if (frame.height, frame.width) != (first.height, first.width):
            raise InputError(f"frame {number} is not of the size of frame 0")
        return np.atleast_3d(frame.to_ndarray(format=pixel_format))[box]

    curve = _CURVES.get(first.color_trc, curves.BT_709)
    least_gain = curves.LOSSY_GAIN if track.is_lossy else curves.UNCLAIMED_GAIN
    is_interlaced = ("The video is interlaced, so odd and even rows show different moments.",)
    return Stack(
        in_blocks((track.count,), (first.height, first.width, colours), part),
        "TYXS",
        _ORIENTATIONS.get(first.rotation % 360, 1),
        calibration=Calibration(1, track.aspect, "px") if track.aspect != 1 else None,
        curve=curve and curve._replace(least_gain=least_gain),
        grey_is_colour=True,
        repeat_change=track.repeat_change,
        notes=is_interlaced if first.interlaced_frame else (),
    )
