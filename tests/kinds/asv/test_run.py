"""asv's benchmarks are found as asv finds them, and set up as it sets them up."""

import json
import subprocess
import sys

import pytest

BENCHMARKS = """
    import time

    from asv_runner.benchmarks.mark import parameterize, skip_benchmark, skip_for_params

    class Popping:
        params = [1, 2, 3]
        param_names = ["n"]

        def setup_cache(self):
            open("cached", "w").write("7")
            return [5]

        def setup(self, cache, n):
            if n == 2:
                raise NotImplementedError("no two")
            time.sleep(0.003)
            self.items = [*cache, int(open("cached").read())]

        @skip_for_params([(3,)])
        def time_pop(self, cache, n):
            assert self.items.pop() == 7

        def teardown(self, cache, n):
            assert self.items == [5]

    def peakmem_list():
        return bytearray(b"x" * (40 << 20))

    @parameterize({"text": ["abc"]})
    def track_length(text):
        return len(text)

    track_length.unit = "letters"

    def timeraw_fresh():
        return "assert 'torch' not in sys.modules", "import sys"

    def time_only_once(items=[1]):
        items.pop()

    time_only_once.number = time_only_once.repeat = 1
    time_only_once.warmup_time = 0

    @skip_benchmark
    def time_left_out():
        pass

    class _Private:
        def time_hidden(self):
            pass
"""


@pytest.fixture(scope="module")
def cases(shared_project):
    project = shared_project
    project.write("asv.conf.json", '{\n// "benchmark_dir": "old",\n"benchmark_dir": "timings",\n}')
    project.write("timings/__init__.py", "")
    project.write("timings/inner/__init__.py", "")
    project.write("timings/inner/ops.py", BENCHMARKS)
    return project.run("run", "asv:.", "--rounds", "1", "--json").json["cases"]


def test_the_names_are_those_that_asv_finds(shared_project, cases):
    code = "import sys, asv_runner.discovery as d; d.list_benchmarks('timings', sys.stdout)"
    listed = subprocess.check_output([sys.executable, "-c", code], cwd=shared_project.folder)
    assert {case["name"] for case in cases} == {each["name"] for each in json.loads(listed)}


def test_setup_comes_untimed_before_each_call_and_can_skip(cases):
    assert [(case["params"], case["status"]) for case in cases[:3]] == [
        ({"n": 1}, "ok"),
        ({"n": 2}, "skipped"),
        ({"n": 3}, "skipped"),
    ]
    assert cases[0]["metrics"]["time"]["value"] < 0.003
    assert "no two" in cases[1]["reason"]


def test_each_type_has_its_own_metric(cases):
    metrics = {case["name"].removeprefix("inner.ops."): case["metrics"] for case in cases}
    assert metrics["peakmem_list"]["peak_memory"]["value"] > 40e6
    value = metrics["track_length"]["value"]
    assert (value["value"], value["unit"]) == (3, "letters")
    assert metrics["timeraw_fresh"].keys() == metrics["time_only_once"].keys() == {"time"}
