import pytest
from svm_worked_example.points_file import read_points


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "points.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_points(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "1.5,0,-1\n2,-3,1\n",
        "\ufeffx1,x2,y\r\n1.5,0,-1\r\n\r\n2,-3,+1\r\n,,\r\n",
        "Homework 3\n\nx;y;class\n1,5;0;0\n2;-3;1\n",
        "1.5\t0\t Cat \n2\t−3\tDOG",
        "# my points\n  1.5  0  -\n  2   -3  +  # the second\n",
        "(1.5, 0) -1\n(2, -3), 1\n",
        "Label,a,b\n-1,1.5,0\n1.0,2,-3\n",
        ",a,b,y\n0,1.5,0,-1\n1,2,-3,1\n",
        ',"1,5",0,9,\n,2,-3,10,\n',
    ],
)
def test_ways_of_saving_give_the_same_points(read, content):
    problem = read(content)
    assert problem.X.tolist() == [[1.5, 0], [2, -3]]
    assert problem.y.tolist() == [-1, 1]


def test_what_was_assumed_is_reported(read):
    assert read("1,-1\n2,1").remarks == ()
    assert read("x,kind\n1,yes\n2,No\n3,NO").remarks == (
        "Class -1 is 'no', and class +1 is 'yes'.",
        "Line 1 is taken as a heading.",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("x,y,label\n", "no points"),
        ("1\n2\n", "no points"),
        ("one,0,-1\n2,2,1\n3,3,1", "line 1, column 1: 'one' is not a number"),
        ("#DIV/0!,0,-1\n2,2,1\n3,3,1", "line 1, column 1"),
        ("(1),0,-1\n2,2,1", "line 1, column 1"),
        ("0,nan,-1\n2,2,1", "line 1, column 2"),
        ("0,-1\n2,2,1\n3,3,1", "line 1 has 2 values"),
        ("0;1,000;-1\n2;2;1", "thousands or decimals"),
        ("0,5;1.000;-1\n2;2;1", "thousands or decimals"),
        ("0,0,1\n2,2,1", "two classes, not 1"),
        ("0,a\n1,b\n2,bb", r"not 3: .*'bb' \(line 3\)"),
        ("0,(1)\n1,1", "is no number"),
        ("0,nan\n1,1", "line 1 has no label"),
        ("1,1,-1\n1,1,1", "within 0.001"),
        ("1e300,-1\n1,1", "beyond ±10,000"),
        pytest.param("0,-1\n1,1\n" * 31, "limits are 60", id="many points"),
        pytest.param("0," * 11 + "1", "limits are 60 and 10", id="many coordinates"),
        pytest.param("0,-1\n" * 30_000, "100,000 bytes", id="many bytes"),
        ("0,-1\n1,1".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_files_name_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)
