from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.formats.compile_time import expectations_text
from benchgate.records.expectation import Expectation
from benchgate.suite.expectations import MAX_BYTES, read_counts, read_expectations
from benchgate.suite.loading import load_suite

PYTORCH = Path(__file__).parents[3] / "shared/data/compile_time/expected_results.csv"


def read(folder, data):
    (folder / "expected.csv").write_bytes(data)
    return read_expectations(folder / "expected.csv")


@pytest.mark.skipif(not PYTORCH.exists(), reason="the shared data is absent")
def test_pytorch_s_file_is_read_and_written_back_as_it_was():
    rows = read_expectations(PYTORCH)
    assert len(rows) == 23
    assert expectations_text(rows) == PYTORCH.read_text()


@pytest.mark.parametrize(
    "data",
    [
        b"a,count,1200,0.015",
        b'\xef\xbb\xbf a , "count", 1200 ,0.015 \r\n\r\n,,,\r\n',
        b"\n\na,count,1200,1.5%,,\r",
        b"a,count,1200.0,1.5e-2\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, data):
    assert read(tmp_path, data) == [Expectation("a", "count", 1200, Decimal("0.015"))]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"a,count,1,0.1\n\n a,count,2,0.1", r"expected.csv:3: a,count is also on line 1"),
        (b"name,metric,value,margin", "header"),
        (b"a;count;1;0,1", "commas"),
        (b"a,count,1", "name,metric,value,margin"),
        (b"a,count,3.38E+09,0.1", "all its digits"),
        (b"a,count,-1,0.1", "whole number"),
        (b"a,count,1,nan", "not a fraction"),
        (b"a,count,1,10", "means 1000%"),
        (b"a,count,1,100%", "below 100%"),
        ("a,count,1,0.1".encode("utf-16"), "UTF-8"),
        pytest.param(b'"' + b"a" * 200_000, "quotes", id="open quote"),
        pytest.param(b"\n" * (MAX_BYTES + 1), "8 MiB", id="too large"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, data, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, data)


def test_what_pytorch_records_without_counters_is_no_result(tmp_path):
    (tmp_path / "results.csv").write_text(f"a,count,{2**64 - 1}")
    with pytest.raises(InputError, match="without hardware counters"):
        read_counts(tmp_path / "results.csv")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text('=+-@",a é\n', min_size=1).map(str.strip).filter(bool))
def test_any_name_survives_writing_and_none_becomes_a_formula(tmp_path_factory, name):
    rows = [Expectation(name, "count", 1, Decimal("0.10"))]
    text = expectations_text(rows)
    assert read(tmp_path_factory.getbasetemp(), text.encode()) == rows
    assert not text.removeprefix('"').startswith(tuple("=+-@"))


def test_a_suite_s_file_is_read_before_anything_is_measured(tmp_path):
    (tmp_path / "ops.py").touch()
    (tmp_path / "suite.yaml").write_text("{expectations: gone.csv, benchmarks: [{path: ops.py}]}")
    with pytest.raises(InputError, match=r"gone\.csv: cannot be read"):
        load_suite(tmp_path / "suite.yaml")
