"""A change cannot loosen the gate that judges it."""

import pytest

CASES = """
    import time

    from benchgate import benchmark, skip
    from version import SECONDS

    @benchmark
    def kept():
        return lambda: time.sleep(SECONDS)

    @benchmark
    def other():
        return lambda: time.sleep(0.002)
"""
SUITE = "threshold: 20%\nbenchmarks: [{path: cases.py}]\n"


@pytest.fixture
def compare(project):
    def compare(*flags, suite=SUITE, cases=CASES, head):
        for name, text in {"suite.yaml": suite, "cases.py": cases}.items():
            project.write(name, text)
        project.write("version.py", "SECONDS = 0.002")
        project.commit()
        for name, text in head.items():
            project.write(name, text)
        return project.run("pr", "suite.yaml", "--base", "main", "--json", *flags)

    return compare


def test_base_s_thresholds_judge_a_change_that_raises_its_own(compare):
    head = {
        "version.py": "SECONDS = 0.0034",
        "cases.py": CASES.replace("@benchmark", "@benchmark(threshold=0.9)"),
        "suite.yaml": SUITE.replace("20%", "90%") + "gated_metrics: peak_memory",
    }
    done = compare("-k", "kept", head=head)
    (verdict,) = (c["verdict"] for c in done.json["comparisons"] if c["metric"] == "time")
    assert (verdict, done.returncode) == ("regressed", 1)
    assert "Head changes the threshold of kept. Base's applies." in done.stderr


def test_head_cannot_remove_a_case_together_with_the_setting_that_forbids_that(compare):
    head = {"suite.yaml": SUITE, "cases.py": CASES.rpartition("@benchmark")[0]}
    done = compare(suite=SUITE + "require_compared: true", head=head)
    assert done.returncode == 1
    assert "Not all compared: 1 removed, 1 unchanged; that fails require_compared" in done.stderr


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--require-compared"], 1)])
def test_a_run_that_compares_nothing_fails_only_on_request(compare, flags, code):
    done = compare(*flags, cases=CASES.replace("return", "skip('no data'); return"), head={})
    assert {c["verdict"] for c in done.json["comparisons"]} == {"skipped"}
    assert done.returncode == code


@pytest.mark.parametrize(("flags", "verdict"), [([], "unchanged"), (["--changed"], "skipped")])
def test_a_harmless_change_passes_when_comparing_is_required(compare, flags, verdict):
    done = compare("--require-compared", "-k", "kept", *flags, head={"README.md": "Words."})
    assert (done.json["comparisons"][0]["verdict"], done.returncode) == (verdict, 0)
