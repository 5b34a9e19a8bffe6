import gzip
import json
from pathlib import Path

import pytest

from benchgate.errors import InputError
from benchgate.formats.pyperf import read_pyperf
from benchgate.records.result import Sample

SHARED = Path(__file__).parents[3] / "shared" / "data" / "pyperf"


def document(*runs, copies=1, **metadata):
    benchmark = {"metadata": {"name": "sort", "loops": 8}, "runs": runs}
    return json.dumps({"version": "1.0", "metadata": metadata, "benchmarks": [benchmark] * copies})


def read(path, text):
    path.write_text(text)
    (shard,) = read_pyperf(path)
    return shard


def test_a_process_is_a_round_and_warm_ups_are_not_samples(tmp_path):
    text = document(
        {"warmups": [[1, 99.0], [8, 99.0]]},
        {"warmups": [[8, 99.0]], "values": [1.0, 3.0]},
        {"metadata": {"loops": 4}, "values": [4]},
        name="overridden",
        inner_loops=2,
        cpu_model_name="Xeon",
    )
    shard = read(tmp_path / "a.json", text)
    (result,) = shard.results
    (time,) = result.measurements
    assert (result.case.name, time.metric.name, time.value, time.rounds) == ("sort", "time", 3, 2)
    assert time.samples == (Sample(1, 1.0, 16), Sample(1, 3.0, 16), Sample(2, 4.0, 8))
    assert shard.environments["head"].host.cpu == "Xeon"


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_reads_the_same_gzipped_or_not_whatever_its_name(tmp_path, name, pack):
    text = document({"values": [1.0]})
    (tmp_path / name).write_bytes(pack(text.encode("utf-8-sig")))
    assert read_pyperf(tmp_path / name) == (read(tmp_path / "plain.json", text),)


def test_a_small_file_that_unzips_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 10_000)
    with pytest.raises(InputError, match="over the limit of 67,108,864 bytes"):
        read_pyperf(tmp_path / "a.json.gz")


def test_bytes_are_not_taken_for_seconds(tmp_path):
    shard = read(tmp_path / "a.json", document({"values": [4096]}, unit="byte"))
    assert shard.results[0].measurements[0].metric.unit == "B"


def test_a_benchmark_with_only_warm_ups_failed(tmp_path):
    assert read(tmp_path / "a.json", document({"warmups": [[1, 1]]})).results[0].status == "failed"


def test_the_fingerprint_follows_the_cpu_and_not_the_hostname(tmp_path):
    def fingerprint(**metadata):
        text = document({"values": [1]}, **{"cpu_model_name": "Xeon", "cpu_count": 8} | metadata)
        return read(tmp_path / "a.json", text).environments["head"].fingerprint

    assert fingerprint(hostname="a", cpu_freq="1") == fingerprint(hostname="b", cpu_freq="2")
    assert len({fingerprint(), fingerprint(cpu_count=4), fingerprint(cpu_model_name="EPYC")}) == 3


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.json", "", "line 1"),
        ("a.json", "[]", "top level"),
        ("a.json", '{"version": 5}', "version"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.json", '{"runs": [], "runs": []}', "'runs' twice"),
        ("a.json", document({"values": [1e308]}), "less than"),
        ("a.json", document(), "benchmarks.0.runs"),
        ("a.json", document({"values": [1, 0]}), "runs.0.values.1"),
        ("a.json", document({"values": [float("nan")]}), "finite"),
        ("a.json", document({"values": [True]}), "number"),
        ("a.json", document({"values": [1]}, unit="ms"), "unit"),
        ("a.json", document({"values": [1]}, copies=2), 'named "sort"'),
        ("a.json", document({"values": [1]}, {"metadata": {"unit": "byte"}}), "differ in unit"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_problem(tmp_path, name, text, problem):
    with pytest.raises(InputError, match=f"{name}: .*{problem}"):
        read(tmp_path / name, text)


@pytest.mark.skipif(not SHARED.is_dir(), reason="pyperf's sample files are not in ../shared")
def test_pyperfs_own_sample_gives_its_documented_figures():
    (time,) = read_pyperf(SHARED / "telco.json")[0].results[0].measurements
    assert (time.rounds, len(time.samples)) == (40, 120)
    assert time.value == pytest.approx(0.0225, abs=1e-4)
