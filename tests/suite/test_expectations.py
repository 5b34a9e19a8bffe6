from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.records.expectation import Expectation, csv_row
from benchgate.records.limits import MAX_TABLE_BYTES
from benchgate.suite.expectations import ExpectationsFile, read_counts
from benchgate.suite.loading import load_suite

PYTORCH = Path(__file__).parents[3] / "shared/data/compile_time/expected_results.csv"
ROW = "a,count,1200,0.015\n"


def read(folder, content):
    data = content if isinstance(content, bytes) else content.encode()
    (folder / "expected.csv").write_bytes(data)
    return ExpectationsFile(folder / "expected.csv")


@pytest.mark.skipif(not PYTORCH.exists(), reason="the shared data is absent")
def test_pytorch_s_file_is_read_and_written_back_as_it_was():
    file = ExpectationsFile(PYTORCH)
    assert len(file.expectations) == 23
    assert file.text_with(file.expectations) == PYTORCH.read_text()


@pytest.mark.parametrize(
    ("layout", "old", "new"),
    [
        ("a,count,{},0.015", "1200", "34000"),
        ('\ufeff"a" , "count", {} ,0.015 \r\n\r\n,,,\r\n', "1200", "34000"),
        ("\n\na,count,{},1.5%,,\r", "1200", "34000"),
        ("a,count,{},1.5E-02\n", "1200.0", "34000"),
        ("a,count,{},±1.5 %\n", "1.200E+03", "34000"),
        ('"a","count","{}","0.015"', "1,200", "34,000"),
        ("sep=;\na;count;{};0,015;", "1.200", "34.000"),
        ("a;count;{};1,5%", "1\u202f200,00", "34\u202f000"),
        ("a\t\tcount\t{}\t0.015", "1'200", "34'000"),
        ("| a | count | {} | 0.015 |", "1_200", "34_000"),
        ("Counts, as of 2024-01-02\n\n,a,count,{},0.015", "1200", "34000"),
        ('# "b,count,1,0.1\na,count,{},0.015,raised from 1200\n# end', "1200", "34000"),
        ("As of March 3, 2024,,,\n#7 raised it\na,count,{},0.015", "1200", "34000"),
        ("PR,name,metric,value,margin\n#7,a,count,{},0.015", "1200", "34000"),
        ("Ours, nightly, v2\nName;METRIC; Value ;margin\na;count;{};0.015", "1200", "34000"),
        (
            ',Note,noise_margin,Benchmark,Metric,Expected,PR\n0,"1200,\n""a""",.015,a,count,{},7',
            "1200",
            "34000",
        ),
    ],
)
def test_a_file_as_people_save_it_reads_the_same_and_keeps_its_layout(tmp_path, layout, old, new):
    file = read(tmp_path, layout.format(old))
    assert file.expectations == [Expectation("a", "count", 1200, Decimal("0.015"))]
    assert file.text_with([replace(file.expectations[0], value=34000)]) == layout.format(new)


def test_rows_above_the_header_of_a_joined_file_are_no_title(tmp_path):
    file = read(tmp_path, f"b,L2 misses,1,0.1\nname,metric,value,margin\n{ROW}")
    assert [row.name for row in file.expectations] == ["b", "a"]


@pytest.mark.parametrize("header", ["", "name,metric,value,margin\n"])
def test_a_label_needs_no_quotes_around_its_commas(tmp_path, header):
    file = read(tmp_path, text := header + "add(m=5, shape=[5, 5]),count,5,0.5")
    (row,) = file.expectations
    assert (row.name, row.value) == ("add(m=5, shape=[5, 5])", 5)
    assert file.text_with([replace(row, value=6)]) == text.replace("count,5", "count,6")


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("name,metric,value\na,count,3378000123", 3378000123),
        ("a;count;3,378,000,123", 3378000123),
        ("a;count;1.000\nb;count;3.378.000", 1000),
        ('a,count,"1,000"', 1000),
        ("a,count,3.378000123e+09", 3378000123),
    ],
)
def test_so_do_results(tmp_path, content, count):
    (tmp_path / "results.csv").write_text(content)
    assert read_counts(tmp_path / "results.csv")["a", "count"] == count


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a,count,1,0.1\n\n a,count,2,0.1", r"expected.csv:3: a,count is also at .*csv:1"),
        ("name,metric,millions,margin (%)\n" + ROW, 'call this column "value"'),
        ("name,metric,expected,actual,margin", "two columns could be the value"),
        ("b,count,1\n" + ROW, 'csv:1: a row is "name,metric,value,margin"'),
        (f"b;count;1;0.1\nname,metric,value,margin\n{ROW}", "csv:1: a row is"),
        ("b count 1 0.1\n" + ROW, "csv:1: a row is"),
        ("b count 1 2 % new\n" + ROW, "csv:1: a row is"),
        ("b,instructions,,\n" + ROW, "csv:1: a row is"),
        (f"b,count,,0.1\nname,metric,value,margin\n{ROW}", "csv:1: a row is"),
        ("b,count,1,0.1,," + ROW, "a second row"),
        (ROW + "b,cou", "csv:2: a row is"),
        ("name,metric,value,margin\na,count,,0.1", "csv:2: the value is empty"),
        ('a,count,"1"200,0.1', "check the quotes"),
        ("Only a title", "a row is"),
        ("a,count,1,200,0.1", "quote a field"),
        ("name,metric,value,margin\na,count,1,0,015", "quote a field"),
        ("a,count,3.38E+09,0.1", "has lost digits"),
        ("a;count;1.000;2%", "thousands or a fraction"),
        ("a,count,1.200,0.1", "thousands or a fraction"),
        ("a,count,-1,0.1", "whole number"),
        ("a,count,1.5,0.1", "whole number"),
        pytest.param(f"a,count,{'9' * 5000},0.1", "20 digits", id="huge"),
        ("a,count,1,nan", "not a fraction"),
        ("a,count,1,10", "means 1000%"),
        ("a,count,1,100%", "below 100%"),
        ("a,count,1,0.1".encode("utf-16"), "UTF-8"),
        ('b,count,1,0.1,"note\n' + ROW, "takes in the rows below"),
        pytest.param('"' + "a" * 200_000, "quotes", id="open quote"),
        pytest.param("\n" * (MAX_TABLE_BYTES + 1), "16 MiB", id="too large"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_the_cause(tmp_path, content, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, content)


def test_what_pytorch_records_without_counters_is_no_result(tmp_path):
    (tmp_path / "results.csv").write_text(f"a,count,{2**64 - 1}")
    with pytest.raises(InputError, match="without hardware counters"):
        read_counts(tmp_path / "results.csv")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text('=+-@#",;|()a1 é\n', min_size=1).map(str.strip).filter(bool))
def test_any_name_survives_writing_and_none_becomes_a_formula(tmp_path_factory, name):
    text = csv_row((name, "count", 1, "0.10"))
    file = read(tmp_path_factory.getbasetemp(), text)
    assert file.expectations == [Expectation(name, "count", 1, Decimal("0.10"))]
    assert not text.removeprefix('"').startswith(tuple("=+-@"))


def test_a_suite_s_file_is_read_before_anything_is_measured(tmp_path):
    (tmp_path / "ops.py").touch()
    (tmp_path / "suite.yaml").write_text("{expectations: gone.csv, benchmarks: [{path: ops.py}]}")
    with pytest.raises(InputError, match=r"gone\.csv: cannot be read"):
        load_suite(tmp_path / "suite.yaml")


@pytest.mark.parametrize("content", ["", "name,metric,value,margin\n", f"# {ROW}"])
def test_a_suite_is_not_gated_by_a_file_with_no_rows(tmp_path, content):
    (tmp_path / "ops.py").touch()
    (tmp_path / "none.csv").write_text(content)
    (tmp_path / "suite.yaml").write_text("{expectations: none.csv, benchmarks: [{path: ops.py}]}")
    with pytest.raises(InputError, match=r"none\.csv: has no rows"):
        load_suite(tmp_path / "suite.yaml")
