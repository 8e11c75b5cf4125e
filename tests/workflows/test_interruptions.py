"""Runs that are stopped, and workers and paths that fail."""

import errno
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import subpixel_ref as sr
from subpixel_ref import measure_files
from subpixel_ref.files.read import npy
from subpixel_ref.reference import restoration
from subpixel_ref.workflows import batch_image
from subpixel_ref.workflows.workers import Workers
from tests.workflows.folders import (
    ONE,
    TWO,
    contents,
    counts_in_files,
    images,
    objects,
    run,
    save,
    save_burst,
    started,
)

EXPORTS = ["geojson", "labels"]
PATIENCE = 120  # seconds, after which a process counts as stuck


def save_batch(pixels=TWO, count=3):
    for n in range(count):
        save(f"in/{n}.png", pixels)


def test_an_interrupted_batch_has_its_tables_and_resumes():
    def interrupt(share):
        if Path("out/0.geojson").exists():
            raise KeyboardInterrupt

    save_batch()
    with pytest.raises(KeyboardInterrupt):
        measure_files("in", "out", progress=interrupt)
    assert images().file.tolist() == ["0.png"]
    assert [report.kept for report in measure_files("in", "out")] == [True, False, False]
    measure_files("in", "whole")
    assert contents() == contents("whole")


def test_files_agree_at_whatever_moment_the_process_is_killed(monkeypatch):
    def replace(path, target):
        moments.append(shutil.copytree("out", f"moment{len(moments)}"))
        moved = real_replace(path, target)
        moments.append(shutil.copytree("out", f"moment{len(moments)}"))
        return moved

    save("other.png")
    save_batch(count=2)
    measure_files(["in", "other.png"], "out", exports=EXPORTS)
    save_batch(ONE, count=2)
    moments, real_replace = [], Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        measure_files("in", "out", exports=["geojson"])
    assert moments
    for moment in moments:
        assert all(len(counts_in_files(stem, moment)) <= 1 for stem in "01")
        measure_files("in", moment, exports=["geojson"])
        assert contents(moment) == contents()


def test_ctrl_c_waits_until_an_images_files_have_changed(monkeypatch, request):
    def replace(path, target):
        if path.name == "0.geojson":
            signal.raise_signal(signal.SIGINT)
        return real_replace(path, target)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    save_batch()
    measure_files("in", "out", exports=EXPORTS)
    save_batch(ONE)
    real_replace = Path.replace
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        measure_files("in", "out", exports=EXPORTS)
    assert [counts_in_files(stem) for stem in "012"] == [{1}, {2}, {2}]
    assert images().objects.tolist() == ["1", "2", "2"]


def test_a_full_disk_stops_the_batch_and_keeps_the_earlier_results(monkeypatch):
    def write_bytes(path, content):
        raise OSError(errno.ENOSPC, "No space left")

    save_batch()
    measure_files("in", "out")
    before = contents()
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(OSError, match="No space left"):
        measure_files("in", "out", exports=EXPORTS)
    assert contents() == before


def test_a_blocked_path_fails_only_its_image(capsys):
    save_batch()
    save("in/stack.npy", [ONE, ONE])
    Path("out/1.overlay.png").mkdir(parents=True)
    Path("out/stack").write_text("mine")
    assert run("measure in -o out --overwrite") == 2
    assert "1.overlay.png" in capsys.readouterr().err
    assert [bool(error) for error in images().error] == [False, True, False, True, True]
    assert "1.geojson" not in contents()
    assert contents()["stack"] == b"mine"


def dying_on_one_image(executor):
    def submit(work):
        dies = work.args[0].path.name == "1.png"
        return real_submit(os._exit, 9) if dies else real_submit(work)

    real_submit, executor.submit = executor.submit, submit
    return executor


def test_a_worker_that_dies_fails_only_its_image():
    save_batch(count=5)
    with dying_on_one_image(Workers(2)) as workers:
        errors = [report.error for report in measure_files("in", "out", executor=workers)]
    assert "worker ended with status 9" in errors.pop(1)
    assert errors == [""] * 4
    assert objects().file.nunique() == 4


def test_a_callers_pool_that_breaks_costs_no_image():
    save_batch()
    with dying_on_one_image(ProcessPoolExecutor(1, get_context("spawn"))) as pool:
        assert [report.error for report in measure_files("in", "out", executor=pool)] == [""] * 3


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_workers_and_leaves_the_tables(ending):
    save_batch(count=200)
    with started(
        [sys.executable, "-m", "subpixel_ref", *["measure", "in", "-o", "out", "-j", "2"]]
    ) as main:
        while not Path("out/0.geojson").exists() and main.poll() is None:
            time.sleep(0.01)
        main.send_signal(ending)
        # The workers share this pipe, so it ends only when they all have.
        assert main.communicate(timeout=PATIENCE)[1] == b"subpixel-ref: interrupted\n"
    assert len(images()) == len(list(Path("out").glob("*.geojson")))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_worker_in_mid_call_ends_with_its_parent(ending):
    program = """from subpixel_ref.workflows.workers import Workers
with Workers(1) as workers:
    workers.submit(exec, "import time; print('busy', flush=True); time.sleep(300)").result()"""
    with started([sys.executable, "-c", program]) as parent:
        assert parent.stderr.readline() == b"busy\n"
        parent.send_signal(ending)
        parent.communicate(timeout=PATIENCE)


def test_more_jobs_than_a_process_pool_takes_on_windows(monkeypatch):
    save_batch(count=1)
    assert run("measure in -o first") == 0  # imports all that must not see the pretence
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    assert run("measure in -o out -j 100") == 0


@pytest.mark.parametrize(
    ("line", "home", "advice"),
    [
        ("measure in/f0.png", batch_image, "--jobs"),
        ("restore in/f0.png", restoration, "crop"),
        ("superresolve in", sr, "--scale"),
    ],
)
def test_out_of_memory_says_what_was_too_large(line, home, advice, monkeypatch, capsys):
    def too_large(*arguments, **keywords):
        raise MemoryError

    save_burst("in")
    monkeypatch.setitem(vars(home), line.split()[0], too_large)
    assert run(f"{line} -o out") == 2
    [message] = capsys.readouterr().err.splitlines()
    assert all(words in message for words in ("not enough memory", "24 rows of 31", advice))


def test_so_does_a_file_that_is_too_large_to_decode(monkeypatch):
    def too_large(path):
        raise MemoryError

    save("a.npy")
    monkeypatch.setattr(npy, "read_npy", too_large)
    with pytest.raises(sr.InputError, match=r"a\.npy: .*not enough memory.*bytes.*: crop"):
        sr.read_planes("a.npy")
