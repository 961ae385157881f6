"""The CSV reader gives the right values, or stops with the line and a fix."""

import gzip
import io
import os
import sys

import pytest

from deniable_server.tools.csv_input.csv_file import open_csv
from deniable_server.tools.csv_input.errors import CsvError
from deniable_server.tools.csv_input.numbers import read_numbers
from deniable_server.tools.csv_input.options import FileOptions

pytestmark = pytest.mark.quick

PLAIN = "name,age,score\nZoë,31,1.5\nBo,45,-2.25\n"
VALUES = [[31, 1.5], [45, -2.25]]


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def read(save):
    return lambda content, names=("age", "score"), **options: list(
        read_numbers(save(content), names, FileOptions(**options))
    )


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp1252"])
def test_another_encoding_is_refused_until_it_is_named(save, encoding):
    path = save(PLAIN.encode(encoding))
    with pytest.raises(CsvError, match="not UTF-8 text; give its --encoding"):
        list(read_numbers(path, ["age"], FileOptions()))
    with open_csv(path, ["name"], FileOptions(encoding=encoding)) as file:
        assert [cells[0] for _, cells in file.rows()] == ["Zoë", "Bo"]


def test_an_unknown_encoding(read):
    with pytest.raises(CsvError, match="unknown encoding: latin-99"):
        read(PLAIN, encoding="latin-99")


SAME_AS_PLAIN = {
    "byte order mark": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "dos end of file": PLAIN + "\x1a",
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons, decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'name,age,score\nA,31,"1,5"\nB,45,"-2,25"\n',
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title": "Survey; spring, 2024\n\n" + PLAIN,
    "title that is a name": "Age,,\n" + PLAIN.replace("score", "Score"),
    "title with a stray quote": '"Big" survey\n' + PLAIN,
    "blank rows": "\n" + PLAIN.replace("\n", "\n,,\n \n"),
    "comments": "# exported\n" + PLAIN + "# end\n",
    "spaces and case": ' Name , AGE ,Score\nA , "31" , 1.5 \nB,\u00a045,\u22122.25\n',
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "trailing delimiters on rows": "age,score\n31,1.5,\n45,-2.25,\n",
    "index column": ",age,score\n0,31,1.5\n1,45,-2.25\n",
    "two files joined": "age,score\n31,1.5\n\ufeffage,score\n45,-2.25\n",
    "line break in a cell": PLAIN.replace("Bo", '"Bo\nJr ""B"""'),
    "unread columns repeat": "x,age,x,score\n0,31,0,1.5\n0,45,0,-2.25\n",
    "units": PLAIN.replace("score\n", "score\n,(years),-\n"),
    "full-width digits": PLAIN.replace("1.5", "\uff11\uff0e\uff15"),
    "accounting": PLAIN.replace("-2.25", "($2.25)").replace("1.5", "1.5 €"),
    "trailing minus": PLAIN.replace("-2.25", "2.25-"),
    "exponents": "age,score\n3.1E+01,15e-1\n+45,-2.25\n",
}


@pytest.mark.parametrize("content", SAME_AS_PLAIN.values(), ids=SAME_AS_PLAIN)
def test_layouts(read, content):
    assert read(content) == VALUES


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("x;y\n1,234;0\n2,5;0\n", None, [1.234, 2.5]),
        ("x;y\n1,234;0\n2.5;0\n", None, [1234, 2.5]),
        ("x;y\n1.234;0\n1.234.567;0\n", None, [1234, 1234567]),
        ("x;y\n1.234,5;0\n1 234;0\n1'234;0\n", None, [1234.5, 1234, 1234]),
        ("x;y\n12,34,567;0\n", None, [1234567]),
        ("x;y\n0,125;0\n", None, [0.125]),
        ("x,y\n1.234,0\n", None, [1.234]),
        ("x;y\n1,234;0\n", "point", [1234]),
        ("x;y\n1,234;0\n", "comma", [1.234]),
        ("x\n1,5\n2\n", None, [1.5, 2]),
        ("x,y\n?,0\n,0\nNaN,0\n3,0\n", None, [None, None, None, 3]),
        ('x\n1\n""\n\n2\n', None, [1, None, 2]),
    ],
)
def test_numbers(read, content, decimal, expected):
    assert read(content, ["x"], decimal=decimal) == [[number] for number in expected]


def test_another_column_settles_the_decimal_mark(read):
    assert read("age;score\n1.234;2,5\n") == [[1234, 2.5]]


MANY_ROWS = "A,31,1.5\n" * 9000
REFUSED = {
    "comma": ("age;score\n1;2\n1,234;2\n", r"line 3: '1,234'.*1234 \(--decimal point.*1\.234"),
    "point": ("age;score\n1.234;2\n", r"line 2: '1\.234'.*--decimal comma"),
    "quoted thousands": ('age,score\n"1,234",2\n', "line 2: '1,234'.*--decimal"),
    "both marks": ("age;score\n1.5;2\n2,5;2\n", "line 3: '2,5'.*line 2 has a point"),
    "bare thousands": (PLAIN + "C,1,234,5\n", "line 4: .*4 cell.*not 3; put quotes"),
    "shifted into an empty cell": ("age,score\n1,2\n1,234,\n", "line 3: .*3 cell.*not 2"),
    "shifted under no name": ("age,score,\n1,2,\n1,234,5\n", "line 3: .*3 cell.*not 2"),
    "short row": (PLAIN + "C,1\n", "line 4: 'C,1' has 2 cell"),
    "same name twice": ("age,score,Age\n1,2,3\n", "line 1: columns 1 and 3"),
    "unclosed quote": (PLAIN + '"C,1,2\nD,3,4\n', "line 4: a quote is not closed"),
    "two stray quotes": (PLAIN + '"C,1,2\nD",3,4\n', "line 4: a quote is not closed"),
    "late bad byte": ((PLAIN + MANY_ROWS).encode() + b"\xff,1,2\n", "not UTF-8"),
    "totals": (PLAIN + "Total,76,-0.75\n", "line 4: .*totals"),
    "no header": ("A,31,1.5\n", "line 1: no column .* age or score.*--columns"),
    "misspelt column": ("age,scor\n1,2\n", "no column 'score'; did you mean 'scor'"),
    "text": (PLAIN + "C,12 kg,1\n", "line 4: '12 kg' in column 'age' is not a number"),
    "empty": ("", "is empty"),
    "only delimiters": (",,\n", "no column"),
    "only a header": ("age,score\n", "no rows"),
    "workbook": (b"PK\x03\x04\x9c..", "workbook"),
    "gzip": (gzip.compress(PLAIN.encode()), "unpack"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(read, content, message):
    with pytest.raises(CsvError, match=message):
        read(content)


def test_decimal_option_that_the_file_contradicts(read):
    with pytest.raises(CsvError, match=r"line 2: '1\.5'.*--decimal point"):
        read(PLAIN, decimal="comma")


@pytest.mark.parametrize(
    "content", ["A,31,1.5\nB,45,-2.25\n", "A;31;1,5\nB;45;-2,25\n", PLAIN, "Title\n" + PLAIN]
)
def test_columns_option(read, content):
    assert read(content, columns=["", "age", "score"]) == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("score,age\n1,2\n", "line 1: .*looks like a header"),
        ("Alter,Punkte\n1,2\n", "line 1: .*looks like a header"),
        ("1,2,3\n", "has 3 cell.*not 2.*name every column"),
        ("1,5;2\n", "more than one way; give --delimiter"),
    ],
)
def test_columns_option_that_does_not_fit(read, content, message):
    with pytest.raises(CsvError, match=message):
        read(content, columns=["age", "score"])


def test_one_name_for_what_may_be_two_columns(read):
    with pytest.raises(CsvError, match="--delimiter"):
        read("1,5\n2,5\n", ["age"], columns=["age"])
    assert read("1,5\n2,5\n", ["age"], columns=["age"], delimiter="tab") == [[1.5], [2.5]]


def test_stray_quotes_in_a_file_of_one_column(read):
    with pytest.raises(CsvError, match="line 3: a quote is not closed"):
        read('age\n1\n"2\n3"\n', ["age"])


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("y\nn\ny\ny\ny\n", None),
        ("n\ny\ny\ny\n", ["y"]),
        ("y\nn\ny\ny\n", ["y"]),
        ("1,y\n2,n\n3,y\n4,y\n", ["", "y"]),
        ("id,y\n1,y\n2,n\n3,y\n4,y\n", ["", "y"]),
        ("id,y\n1,y\n2,n\n3,y\n4,y\n", None),
    ],
)
def test_a_value_that_is_also_a_name(save, content, columns):
    with open_csv(save(content), ["y"], FileOptions(columns), ["y", "n"]) as file:
        assert sorted(cells[-1] for _, cells in file.rows()) == ["n", "y", "y", "y"]


def test_a_row_of_values_is_not_taken_for_the_header(read):
    with pytest.raises(CsvError, match="--columns"):
        read("1,n\n2,y\n3,n\n", ["y"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode())))
    assert list(read_numbers("-", ["age", "score"], FileOptions())) == VALUES


def test_pipe():
    reading, writing = os.pipe()
    os.write(writing, PLAIN.encode())
    os.close(writing)
    try:
        assert list(read_numbers(f"/dev/fd/{reading}", ["age", "score"], FileOptions())) == VALUES
    finally:
        os.close(reading)


def test_paths_that_are_not_files(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(CsvError, match="cannot be read"):
            list(read_numbers(str(path), ["age"], FileOptions()))
