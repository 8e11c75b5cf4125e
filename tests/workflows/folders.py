"""Make inputs, run commands and look into output folders."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas
import tifffile
from PIL import Image

from subpixel_ref.cli.main import main
from tests.files.samples import SCENE, discs

TWO, ONE = SCENE, discs(circles=[(15, 12, 5)])  # by their numbers of objects


def save(name, pixels=TWO):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".npy"):
        np.save(name, pixels)
    else:
        Image.fromarray(pixels).save(name)


def save_burst(folder, pixels=TWO):
    for n in range(3):
        save(f"{folder}/f{n}.png", np.roll(pixels, n, axis=1))


def run(line):
    return main(line.split())


def started(command):
    """Start a program that heeds signals, even if this one was told to ignore them."""

    def heed():
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=heed
    )


def objects(folder="out"):
    return pandas.read_csv(Path(folder, "objects.csv"))


def images(folder="out"):
    return pandas.read_csv(Path(folder, "images.csv"), dtype=str, keep_default_na=False)


def contents(folder="out"):
    """Each file's bytes by its name, without what is hidden."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {n.as_posix(): Path(folder, n).read_bytes() for n in names if str(n)[0] != "."}


def stamps(folder="out"):
    """What changes if any file is written again, the record included."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def counts_in_files(stem, folder="out"):
    """The numbers of objects that an image's files and rows tell of."""
    counts = set()
    if (path := Path(folder, f"{stem}.geojson")).exists():
        counts.add(len(json.loads(path.read_text())["features"]))
    if (path := Path(folder, f"{stem}.labels.tif")).exists():
        counts.add(int(tifffile.imread(path).max()))
    if Path(folder, "objects.csv").exists():
        counts.add(int((objects(folder).file == f"{stem}.png").sum()))
    return counts - {0}
