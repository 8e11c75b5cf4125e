from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from subpixel_ref import InputError
from subpixel_ref.files.export.frames import shifts_csv
from subpixel_ref.files.read.reading import read_frames
from subpixel_ref.files.read.shifts import read_shifts
from subpixel_ref.imaging.burst import Reconstruction

SHIFTS = np.array([[0, 0], [0.5, -0.25], [-1.125, 0.75]])
PLAIN = "dy,dx\n0,0\n0.5,-0.25\n-1.125,0.75\n"
NAMED = "file,dy,dx\nf10.npy,-1.125,0.75\nf1.npy,0,0\nf2.npy,0.5,-0.25\n"
NUMBERED = "frame,dy,dx\n3,-1.125,0.75\n1,0,0\n2,0.5,-0.25\n"
FILES = ["f1.npy", "f2.npy", "f10.npy"]


def frames_in(files, planes=1):
    for file in files:
        Path(file).parent.mkdir(exist_ok=True)
        np.save(file, np.zeros((planes, 5, 6)))
    return read_frames(files)


def read(text, frames=None):
    Path("s.csv").write_bytes(text.encode())
    return read_shifts("s.csv", frames or frames_in(FILES))


@pytest.mark.parametrize(
    ("files", "planes"),
    [
        (FILES, 1),
        (["stack.npy"], 12),
        (["a.npy", "b.npy"], 11),
        (["x/a.npy", "y/a.npy", "b.npy"], 2),
        (["=a.npy", "-b, c.npy", "Größe.npy"], 1),
    ],
)
def test_our_own_table_may_be_sorted(files, planes):
    frames = frames_in(files, planes)
    shifts = np.random.default_rng(0).integers(-64, 64, (len(frames.values), 2)) / 64
    result = Reconstruction(image=frames.values[0], shifts=shifts, first_frame=frames.values[0])
    header, *rows = shifts_csv(result, frames).splitlines()
    for order in sorted(rows), rows[::-1]:
        assert_array_equal(read("\n".join([header, *order]), frames), shifts)


@pytest.mark.parametrize(
    "text",
    [
        "Shifts dy and dx of run 3\n\n" + PLAIN,
        "Run 3;;\n" + PLAIN.replace(",", ";").replace(".", ","),
        "sep=,\n" + PLAIN.replace("-", "−"),
        PLAIN.replace(",", "\t"),
        "# " + PLAIN.replace(",", "  "),
        PLAIN.replace("dy,dx", '"DY (px)", dx [pixels]'),
        PLAIN.replace("dx\n", "dx\npx,px\n"),
        f"```csv\n{PLAIN}```\n",
        NAMED,
        NAMED.replace("f1", "C:\\burst\\F1").replace("f2", "burst/f2"),
        NAMED + "f11.npy,1,1\n",
        NAMED + "Total,-0.625,0.5\n",
        NAMED + ",-0.625,0.5\nExported on Monday\n",
        *(NAMED.replace("file", name) for name in ("frame", "image", "shot", "")),
        NAMED.replace("file", "frame").replace(".npy", ""),
        NAMED.replace("file", "reference,moving").replace("\nf", "\nf1.npy,f"),
        NUMBERED,
        *(NUMBERED.replace("frame", name) for name in ("Frame No", "t")),
        ",shot,dy,dx\n0,2.0,-1.125,0.75\n1,0.0,0,0\n2,1.0,0.5,-0.25\n",
        "rank,frame,dy,dx\n3,1,0,0\n1,2,0.5,-0.25\n2,3,-1.125,0.75\n",
        NUMBERED.replace("frame", ""),
        NUMBERED + "Sum,-0.625,0.5\nMean,-0.21,0.17\n",
    ],
)
def test_a_table_as_people_save_it(text):
    assert_array_equal(read(text), SHIFTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "-0.625,0.5\n", "3 frames, not 4: delete line 5 if it holds totals"),
        (NUMBERED.replace("\n2,", "\n,"), "line 4 has no frame's number"),
        (PLAIN.replace("0.75", ""), "line 4: '' is not a shift"),
        (PLAIN.replace("0.5", "inf"), "line 3: 'inf' is not a shift"),
        (PLAIN.replace("dy", "dy (µm)"), "line 1: dy must be in frame pixels"),
        (PLAIN.replace("dx", "dx,dy"), "names dy or dx twice"),
        (NAMED.replace("f2", "g2"), "no row is for the frame 'f2.npy'"),
        (NAMED + "f1.npy,1,1\n", "lines 3 and 5 are both for 'f1.npy'"),
        (NAMED.replace("file", "shot").replace("f", "g"), "no row is for the frame 'f1.npy'"),
        (NUMBERED.replace("\n2,", "\n1,"), "'frame' gives two rows the same number"),
        ("a,b,dy,dx\n3,1,0,0\n1,2,0,0\n2,3,0,0\n", "'a' and 'b' give the rows to different"),
        ("a,b,dy,dx\nf1,f2,0,0\nf2,f10,0,0\nf10,f1,0,0\n", "'a' and 'b' give the rows to"),
        (PLAIN + "\n" * 2**20, "past the limit"),
    ],
    ids=range(13),
)
def test_a_doubtful_table_gets_the_cause(text, cause):
    with pytest.raises(InputError, match=r"^s\.csv: ") as error:
        read(text)
    assert cause in str(error.value)
