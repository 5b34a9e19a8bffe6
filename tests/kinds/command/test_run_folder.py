import json
from dataclasses import replace

import pytest

from benchgate.analysis.unpaired import compare_unpaired
from benchgate.errors import InputError
from benchgate.kinds.command.exports.run_folder import read_run_folder


def folder(path, *results, cpu="EPYC"):
    path.mkdir()
    for index, result in enumerate(results):
        (path / f"gemm-{index:06d}.yaml").write_text(json.dumps(result))
    (path / "machine-specs.txt").write_text(f"!rrperfMachineSpecs\ncpu: {cpu}\ndeviceinfo: MI300\n")
    return path


def nested(m, time, **benchmark):
    return {
        "problem": {"M": m, "alpha": 2.0, "types": {"type_A": "half"}},
        "solution": {"mac_m": 64, "version": "b"},
        "benchmark": {"kernelExecute": [time], "started": time} | benchmark,
    }


def flat(m, time):
    fields = {"M": m, "alpha": 2, "type_A": "half", "mac_m": 64, "version": "a", "numOuter": 3}
    return fields | {"kernelExecute": [time] * 3}


def test_compare_pairs_results_by_their_fields_and_never_by_file_name(project):
    folder(project.folder / "old", flat(1, 100), flat(2, 200), flat(3, 1), flat(4, 1))
    wrong = nested(4, 1, checked=True, correct=False)
    folder(project.folder / "new", nested(2, 600), nested(1, 100), nested(5, 1), wrong)
    for index in (0, 4):
        project.write(f"new/gemm-{index:06d}.log", "")
    done = project.run("compare", "old", "new", "--json")
    assert any("1 of the problems in new left no result" in w for w in done.json["warnings"])
    assert {c["params"]["M"]: (c["verdict"], c["ratio"]) for c in done.json["comparisons"]} == {
        1: ("inconclusive", pytest.approx(1)),
        2: ("inconclusive", pytest.approx(3)),
        3: ("removed", None),
        4: ("failed", None),
        5: ("new", None),
    }
    assert done.returncode == 3


def test_files_of_one_problem_are_its_rounds(tmp_path):
    base = read_run_folder(folder(tmp_path / "a", *(flat(1, 1000 + i) for i in range(4))))
    head = read_run_folder(folder(tmp_path / "b", *(flat(1, 2000 + i) for i in range(4))))
    assert [c.verdict for c in compare_unpaired(base, head)[0]] == ["regressed"]


def test_folders_from_different_machines_are_refused(tmp_path):
    base, head = (read_run_folder(folder(tmp_path / c, flat(1, 1), cpu=c)) for c in "ab")
    with pytest.raises(InputError, match="hardware differs"):
        compare_unpaired(base, head)


def test_an_empty_folder_or_a_damaged_file_is_named(tmp_path):
    with pytest.raises(InputError, match="has no results"):
        read_run_folder(tmp_path)
    (tmp_path / "gemm-000000.yaml").write_text("M: [")
    with pytest.raises(InputError, match=r"gemm-000000\.yaml: .*malformed"):
        read_run_folder(tmp_path)


def test_stored_problems_pair_by_their_invariant_token_when_their_ids_differ(tmp_path):
    (shard,) = read_run_folder(folder(tmp_path / "a", flat(1, 100)))
    (result,) = shard.results
    base, head = (
        replace(shard, results=(replace(result, case=case, details={"invariant": "same"}),))
        for case in (replace(result.case, id="old"), replace(result.case, id="new"))
    )
    assert [(c.case.id, c.ratio) for c in compare_unpaired([base], [head])[0]] == [("new", 1)]


def test_google_benchmarks_results_pair_by_name_whatever_else_their_file_holds(tmp_path):
    def side(time, *others):
        rows = [{"name": "copy/8", "real_time": time}, *others]
        report = {"context": {"date": time}, "benchmarks": rows}
        return read_run_folder(folder(tmp_path / str(time), report))

    head = side(30, {"name": "gpu", "skipped": True}, {"name": "copy", "aggregate_name": "BigO"})
    copy, gpu = compare_unpaired(side(10), head)[0]
    assert (copy.case.label, copy.ratio, gpu.verdict) == ("copy/8", pytest.approx(3), "skipped")


def test_a_folder_is_read_as_it_was_copied_and_an_empty_result_is_noticed(tmp_path):
    path = folder(tmp_path / "a", flat(1, 100), flat(2, 100))
    (path / "gemm-000001.yaml").rename(path / "GEMM-000001.YML")
    (path / "._gemm-000000.yaml").write_bytes(b"\0\5\26\7")
    (path / "gemm-000002.yaml").touch()
    aliases = (f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
    (path / "machine-specs.txt").write_text(f"a0: &a0 x\n{''.join(aliases)}cpu: *a20")
    (shard,) = read_run_folder(path)
    assert [result.case.params["M"] for result in shard.results] == [2, 1]
    assert "the first is gemm-000002" in shard.warnings[0]
