"""A benchmark that sets a variable before it imports a part of torch gets that value."""

import pytest

PLAIN = """
    from benchgate import benchmark, record

    @benchmark
    def plain():
        from torch._inductor import config
        record("freezing", 1 + config.freezing, threshold=0.1)
        return int
"""
IN_SET_UP = """
    import os
    from benchgate import benchmark, record
    from version import FREEZING

    @benchmark
    def in_set_up():
        os.environ["TORCHINDUCTOR_FREEZING"] = FREEZING
        from torch._inductor import config
        record("freezing", 1 + config.freezing, threshold=0.1)
        return int
"""
AT_THE_TOP = """
    import os
    import time
    from version import FREEZING

    os.environ["TORCHINDUCTOR_FREEZING"] = FREEZING
    time.sleep(0.15)  # Slow enough to get side servers.

    from torch._inductor import config
    from benchgate import benchmark, record

    @benchmark
    def at_the_top():
        record("freezing", 1 + config.freezing, threshold=0.1)
        return int
"""


@pytest.fixture(scope="module")
def configured(shared_project):
    project = shared_project
    for name, text in {"first": AT_THE_TOP, "second": PLAIN, "third": IN_SET_UP}.items():
        project.write(f"benchmarks/{name}.py", text)
    entries = ", ".join(f"{{path: benchmarks/{name}.py}}" for name in ("first", "second", "third"))
    project.write("suite.yaml", f"benchmarks: [{entries}]")
    project.write("version.py", 'FREEZING = "0"')
    project.commit()
    project.write("version.py", 'FREEZING = "1"')
    return project


def test_a_run_s_rounds_have_the_setting_and_other_cases_do_not(configured):
    cases = configured.run("run", "suite.yaml", "--rounds", 3, "--json").json["cases"]
    values = {case["name"]: case["metrics"]["freezing"]["value"] for case in cases}
    assert values == {"at_the_top": 2, "plain": 1, "in_set_up": 2}


def test_a_comparison_sees_that_head_changed_the_setting(configured):
    flags = ["--base", "HEAD", "--gate", "freezing", "--budget", 0, "--json"]
    rows = configured.run("pr", "suite.yaml", *flags).json["comparisons"]
    intervals = {r["name"]: (r["low"], r["high"]) for r in rows if r["metric"] == "freezing"}
    doubled, same = pytest.approx((2, 2), rel=0.03), pytest.approx((1, 1), rel=0.03)
    assert intervals == {"at_the_top": doubled, "plain": same, "in_set_up": doubled}


def test_a_setting_lasts_when_a_later_case_has_its_module_preloaded(project):
    project.write(
        "bench.py",
        """
        import os
        import sys
        from benchgate import benchmark, record

        @benchmark
        def sets():
            os.environ["CXX"] = "chosen++"
            record("inherits", 1 + ("torch._inductor.config" in sys.modules))
            return int

        @benchmark
        def imports():
            import torch._inductor.config
            return int
        """,
    )
    project.commit()
    rows = project.run("pr", "bench.py", "--base", "HEAD", "--budget", 0, "--json").json["reported"]
    assert [(r["base"], r["head"]) for r in rows if r["metric"] == "inherits"] == [(1, 1)]


def test_a_part_of_torch_that_only_head_imports_counts_in_its_import_time(project):
    project.write("test_one.py", "import lib\n\ndef test_one(benchmark):\n    benchmark(int)\n")
    project.write("lib.py", "")
    project.commit()
    project.write("lib.py", "import torch._dynamo")
    flags = ["--base", "HEAD", "--budget", 0, "--json"]
    rows = project.run("pr", "pytest:test_one.py", *flags).json["reported"]
    (row,) = (row for row in rows if row["metric"] == "import_time")
    assert row["verdict"] == "regressed"
