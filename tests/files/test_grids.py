import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

from subpixel_ref import InputError
from subpixel_ref.files.read.reading import read_plane

GRID = np.array([[1.5, -2, 30, 7], [4, 5.25, 6, 1200], [9, 8, 0.5, 3]])
PLAIN = "1.5,-2,30,7\n4,5.25,6,1200\n9,8,0.5,3\n"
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


def test_missing_cells_are_nan(read):
    assert_array_equal(read("nan,,3\nNA,5,6\n"), [[np.nan, np.nan, 3], [np.nan, 5, 6]])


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
        (PLAIN.encode("utf-16"), "UTF-16"),
        ("Dear reader,\nthis is a letter.\n", "not a grid of numbers"),
    ],
)
def test_a_doubtful_grid_gets_the_cause(read, content, cause):
    with pytest.raises(InputError) as error:
        read(content)
    assert "grid.csv: " in str(error.value)
    assert cause in str(error.value)
