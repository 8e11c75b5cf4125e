import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

from subpixel_ref import InputError
from subpixel_ref.files.read.reading import read_plane

GRID = np.array([[1.5, -2, 30, 7], [4, 5.25, 6, 1200], [9, 8, 0.5, 3]])
PLAIN = "1.5,-2,30,7\n4,5.25,6,1200\n9,8,0.5,3\n"
COUNTS = "987\t1.023\t4.095\n12\t2.500\t640\n"
PICTURE = np.random.default_rng(0).integers(10, 200, (5, 6))
ACROSS, DOWN = np.arange(6) / 2, np.round(np.arange(5)[::-1] / 3, 2)
POINTS = pandas.DataFrame(
    [(x / 2, y / 2, value) for (y, x), value in np.ndenumerate(PICTURE)], columns=["x", "y", "z"]
)
RESULTS = " ,Area,Mean,Min,Max\n1,425,195.95,128,248\n2,181,180.2,130,232\n3,656,205.6,128,248\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "grid.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_plane(path).record

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.rstrip(),
        PLAIN.encode("utf-16"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\r\n"),
        PLAIN.replace("\n", "\n  \n", 1),
        PLAIN.replace("\n", ",\n") + ",,,,\n",
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "   "),
        PLAIN.replace("1.5", '"1,5"').replace("-", "−"),
        GERMAN,
        GERMAN.replace(";", "\t"),
        GERMAN.replace(";", " "),
        GERMAN.replace("1200", "1\u00a0200"),
        GERMAN.replace("1200", "1 200"),
        GERMAN.replace("1200", "1.200"),
        GERMAN.replace("1200", "1.200,0").replace(";", "\t"),
        PLAIN.replace("1200", '"1,200"'),
        PLAIN.replace("1200", "1'200").replace("-", "–"),
        PLAIN.replace("1.5", "１．５"),
        f"```\n{PLAIN}```\n",
        "A,B,C,D\n" + PLAIN,
        "sep=;\n" + GERMAN,
        "Scan 3, slide 2\n\n" + PLAIN,
        "Exposure,100,,\n,,,\n" + PLAIN,
        "2024-05-01;;;\n" + GERMAN,
        "# 3 4\n" + PLAIN,
        "X0,X1,X2,X3\n" + PLAIN,
        ("Höhe in µm\n" + GERMAN).encode("cp1252"),
        pandas.DataFrame(GRID).to_csv(),
        pandas.DataFrame(GRID, index=["1", "2", "3"], columns=list("abcd")).to_csv(quoting=1),
    ],
)
def test_a_grid_as_people_save_it(read, content):
    assert_array_equal(read(content), GRID)


@pytest.mark.parametrize("corner", ["", "y\\x", "nan"])
@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
def test_coordinates_around_a_grid_are_left_out(read, corner, style):
    table = pandas.DataFrame(PICTURE, index=DOWN, columns=ACROSS)
    assert_array_equal(read(table.to_csv(index_label=corner, **style)), PICTURE)


def test_a_number_with_two_marks_shows_that_they_group_thousands(read):
    assert_array_equal(read("1.023\t7\n9\t1.234.567\n"), [[1023, 7], [9, 1234567]])


def test_three_decimals_beside_row_numbers_and_gaps_are_decimals(read):
    pixels = np.array([[1.25, np.nan, 7], [3, 4.125, 2]])
    assert_array_equal(read(pandas.DataFrame(pixels).to_csv(sep="\t", float_format="%.3f")), pixels)


@pytest.mark.parametrize("shape", [(3, 3), (7, 3), (5, 5), (31, 3)])
def test_a_narrow_kernel_is_no_list_of_points(read, shape):
    y, x = np.indices(shape) - np.reshape(shape, (2, 1, 1)) // 2
    kernel = np.round(100 * np.exp(-((y / shape[0]) ** 2 + (x / shape[1]) ** 2) * 8))
    assert_array_equal(read(pandas.DataFrame(kernel).to_csv(index=False, header=False)), kernel)


def test_missing_cells_are_nan(read):
    assert_array_equal(read("nan,,3\nNA,5,6\n"), [[np.nan, np.nan, 3], [np.nan, 5, 6]])


@pytest.mark.parametrize(
    ("field", "cell"), [("NODATA_value -9999", "-9999.0"), ("nodata_value\t0", "0"), ("", "-9999")]
)
def test_so_are_those_with_an_esri_grids_no_data_value(read, field, cell):
    header = f"ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n{field}\n"
    assert_array_equal(read(f"{header}{cell} 7 3\n4 5 {cell}\n"), [[np.nan, 7, 3], [4, 5, np.nan]])


def test_a_ramp_is_not_taken_for_labels(read):
    assert_array_equal(read("0,1,2,3\n4,5,6,7\n"), np.arange(8).reshape(2, 4))


def test_three_decimals_among_semicolons_are_decimals(read):
    assert_array_equal(read("1.250;2.500\n3.000;4.125\n"), [[1.25, 2.5], [3, 4.125]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN.replace("1.5", "l.5"), "line 1: 'l.5' is not a number"),
        (PLAIN.replace("5.25", "#DIV/0!"), "line 2: '#DIV/0!' is not a number"),
        ("1 m,2 m\n3,4\n", "line 1: '1 m' is not a number"),
        (PLAIN[:-3], "line 3 has 3 cells, but line 1 has 4"),
        (PLAIN + "\n" + PLAIN, "line 4 part the rows into 2 equal blocks"),
        (PLAIN.replace("\n", "\n,,,\n", 1), "line 2 has only empty cells"),
        ('"1,200",5\n7,9\n', "line 1: the ',' in 1,200 may mark decimals or thousands"),
        ("8;5\n1.200;9\n", "line 2: the '.' in 1.200 may mark decimals or thousands"),
        (pandas.DataFrame(GRID).to_csv(index=False), "line 1 counts 0, 1, 2"),
        (COUNTS, "line 1: the '.' in 1.023 may mark decimals or thousands"),
        (COUNTS.replace("\t", " "), "line 1: the '.' in 1.023 may mark decimals or thousands"),
        (COUNTS.replace(".", ","), "line 1: the ',' in 1,023 may mark decimals or thousands"),
        (pandas.DataFrame(PICTURE, columns=ACROSS).to_csv(index=False), "line 1 counts 0, 0.5, 1"),
        ("0,0.5,1,1.5\n0,0,0,0\n0,9,7,0\n", "line 1 counts 0, 0.5, 1"),
        (pandas.DataFrame(PICTURE, index=DOWN).to_csv(header=False), "first column counts 1.33, 1"),
        (pandas.DataFrame(PICTURE, DOWN, ACROSS).to_csv(index_label="6"), "line 1 counts 0, 0.5"),
        (pandas.DataFrame(PICTURE, DOWN, ACROSS**2).to_csv(), "line 1 are not evenly spaced"),
        (POINTS.to_csv(index=False), "list of points"),
        (POINTS.to_csv(), "list of points"),
        (POINTS.sample(frac=1, random_state=0).to_csv(index=False, header=False), "list of points"),
        (POINTS[POINTS.z > 40].to_csv(index=False, header=False, sep=" "), "list of points"),
        (RESULTS, "line 1 names the columns 'Area', 'Mean', 'Min'..., so this is a table of"),
        (RESULTS.replace(",", "\t"), "table of measurements"),
        (" ,Area\n1,425\n2,181\n", "table of measurements"),
        (" ,Label,Area\n1,blobs.gif,425\n2,blobs.gif,181\n", "table of measurements"),
        ("Area,Mean\n425,195.95\n181,180.2\n", "table of measurements"),
        (PLAIN + "14.5,11.25,36.5,1210\n", "line 4 holds the totals"),
        (PLAIN.encode("utf-16-le"), "UTF-16"),
        ("#REF!,#REF!,#REF!,#REF!\n" + PLAIN, "line 1: '#REF!' is not a number"),
        ("Dear reader,\nthis is a letter.\n", "not a grid of numbers"),
    ],
)
def test_a_doubtful_grid_gets_the_cause(read, content, cause):
    with pytest.raises(InputError) as error:
        read(content)
    assert "grid.csv: " in str(error.value)
    assert cause in str(error.value)
