import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
import tifffile
from PIL import Image

from subpixel_ref import InputError
from subpixel_ref.files.export.exports import ENDINGS
from subpixel_ref.workflows import batch_image
from subpixel_ref.workflows.batch import measure_files
from tests.files.samples import SCENE, WAYS, discs
from tests.workflows.folders import contents, objects

AREAS = [np.pi * 4**2, np.pi * 3**2]


def test_one_scene_saved_in_many_ways_gives_the_same_measurements(tmp_path):
    for name, save in WAYS.items():
        save(tmp_path / name, SCENE)
    measure_files(".", "out", exports=[])
    table = objects()
    assert sorted(table.file) == sorted([*WAYS] * 2)
    assert table.drop(columns="file").drop_duplicates().area.tolist() == pytest.approx(AREAS, 0.06)


def test_each_plane_is_measured_in_the_unit_of_its_file():
    stack = np.stack([SCENE, discs(circles=[(15, 12, 5)]), np.full_like(SCENE, 30)])
    metadata = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(2, 0.25), metadata=metadata)
    measure_files("a.tif", "out")
    assert objects().plane.tolist() == ["z=0", "z=0", "z=1"]
    assert objects().area.tolist() == pytest.approx(2 * np.array([*AREAS, np.pi * 25]), 0.06)
    assert set(objects().unit) == {"µm"}
    assert pandas.read_csv("out/images.csv").objects.tolist() == [2, 1, 0]
    assert {"a/z0.geojson", "a/z2.overlay.png"} < contents("out").keys()
    measure_files("a.tif", "pixels", unit="px", exports=[])
    assert objects("pixels").area.tolist() == pytest.approx(objects().area / 2)
    assert set(objects("pixels").unit) == {"px"}


def test_bad_files_cost_the_others_nothing(monkeypatch):
    def measure(record, **options):
        if record.shape == (9, 9):
            raise FloatingPointError("a fault of our own")
        return real_measure(record, **options)

    real_measure = batch_image.measure
    monkeypatch.setattr(batch_image, "measure", measure)
    Path("1.png").touch()
    np.save("2.npy", np.full((5, 5), np.inf))
    np.save("3.npy", np.zeros((9, 9)))
    np.save("4.npy", SCENE)
    shares = []
    errors = [report.error for report in measure_files(".", "out", progress=shares.append)]
    assert errors[0] == "1.png: the file is empty"
    assert errors[1].startswith("2.npy: record holds an infinite value")
    assert errors[2:] == ["3.npy: FloatingPointError: a fault of our own", ""]
    assert objects().file.tolist() == ["4.npy"] * 2
    assert pandas.read_csv("out/images.csv").error.fillna("").tolist() == errors
    assert (shares[-1], shares) == (1, sorted(shares))


def test_inputs_with_one_stem_keep_their_own_outputs():
    names = ["x/a.png", "x/A.tif", "y/a.png", "y/x/a.png"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(SCENE).save(name)
    measure_files([*names, "x"], "out", exports=["geojson"])
    assert len({path.name.lower() for path in Path("out").glob("*.geojson")}) == 4
    assert objects().file.unique().tolist() == ["x/a.png", "A.tif", "y/a.png", "y/x/a.png"]


def test_a_rerun_in_the_folder_of_its_inputs_reads_none_of_its_outputs():
    Image.fromarray(SCENE).save("é.png")
    Image.fromarray(SCENE).save("mine.overlay.png")  # only named like an output
    measure_files(".", ".", exports=ENDINGS)
    first = contents(".")
    for inputs in ".", sorted(Path().iterdir()):
        reports = measure_files(inputs, ".", exports=ENDINGS)
        assert [report.path.name for report in reports] == ["mine.overlay.png", "é.png"]
        assert contents(".") == first
        assert Path("é.overlay.png") in reports.skipped


def test_an_input_named_like_an_output_stops_the_batch_before_it_writes():
    Image.fromarray(SCENE).save("a.png")
    shutil.copy("a.png", "a.overlay.png")
    before = contents(".")
    with pytest.raises(InputError, match=r"a\.overlay\.png: an output would replace this input"):
        measure_files(".", ".")
    assert contents(".") == before


def test_a_dask_cluster_gives_the_same_files():
    from distributed import Client, LocalCluster

    Path("in").mkdir()
    np.save("in/a.npy", [SCENE, SCENE[::-1]])
    np.save("in/b.npy", SCENE.T)
    Path("in/c.npy").touch()
    measure_files("in", "alone")
    cluster = LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        measure_files("in", "dask", executor=client.get_executor())
    assert contents("dask") == contents("alone")
    assert len(objects("dask")) == 6
