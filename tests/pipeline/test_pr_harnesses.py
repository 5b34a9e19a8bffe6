"""``pr`` runs head's benchmarks on each side's code, whichever harness they were written for."""

import pytest

LIBRARY = """
    import time

    def work():
        end = time.perf_counter() + {seconds}
        while time.perf_counter() < end:
            pass

    ACCURACY = {accuracy}
"""

FUNCTIONS = """
    import pathlib

    import lib
    from benchgate import benchmark, record, timed

    @benchmark
    def prepared():
        record("accuracy", lib.ACCURACY, better="higher", threshold=0.01)
        yield timed(lambda items: (items.pop(), sum(range(3000))), before=lambda: [lib.work()])
        record("at_the_end", 5, unit="things")
"""


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    test = "from lib import work\ndef test_work(benchmark): benchmark({})"
    timer = "Timer('work()', 'from lib import work', label=label).blocked_autorange()"
    project.write("lib/__init__.py", LIBRARY.format(seconds=2e-4, accuracy=0.9))
    project.write("lib/tests/__init__.py", "")
    project.write("lib/tests/test_edited.py", test.format("int"))
    project.write(
        "lib/tests/test_sized.py", "def test_sized(benchmark, size): benchmark(bytes, size)"
    )
    project.write("asv_suite/__init__.py", "import lib\ndef track_error(): return 1 - lib.ACCURACY")
    project.write(
        "timings.py", f"from torch.utils.benchmark import Timer\nfor label in 'ab': {timer}"
    )
    project.write("ops.py", FUNCTIONS)
    fixture = "import pytest\n@pytest.fixture\ndef size(): return {}"
    project.write("lib/tests/conftest.py", fixture.format(1000))
    project.commit()
    project.write("lib/__init__.py", LIBRARY.format(seconds=6e-4, accuracy=0.85))
    project.write("lib/tests/test_edited.py", test.format("work"))
    project.write("lib/tests/test_added.py", test.format("work"))
    project.write("lib/tests/conftest.py", fixture.format(1001))
    entries = "pytest lib/tests", "asv asv_suite", "script timings.py", "function ops.py"
    listed = ", ".join("{{kind: {}, path: {}}}".format(*entry.split()) for entry in entries)
    project.write("suite.yaml", f"benchmarks: [{listed}]")
    flags = ["--base", "HEAD", "--threshold", "0.4", "--gate", "accuracy", "--json"]
    return project.run("pr", "suite.yaml", *flags).json


def verdicts(rows, metric):
    rows = [row for row in rows if row["name"] != "test_sized"]
    return sorted((row["name"], row["verdict"]) for row in rows if row["metric"] == metric)


def test_a_case_whose_fixture_was_edited_is_not_called_unchanged(done):
    (row,) = [row for row in done["comparisons"] if row["name"] == "test_sized"]
    assert (row["verdict"], "conftest.py changed" in row["reason"]) == ("inconclusive", True)


def test_a_slower_library_is_found_by_each_harness_but_not_in_an_untimed_step(done):
    assert verdicts(done["comparisons"], "time") == [
        ("a", "regressed"),
        ("b", "regressed"),
        ("prepared", "unchanged"),
        ("test_work", "regressed"),
        ("test_work", "regressed"),
    ]


def test_a_tracked_value_is_gated_without_being_named(done):
    assert verdicts(done["comparisons"], "value") == [("track_error", "regressed")]


def test_a_recorded_number_has_its_own_direction_and_threshold(done):
    assert verdicts(done["comparisons"], "accuracy") == [("prepared", "regressed")]
    assert verdicts(done["reported"], "at_the_end") == [("prepared", "unchanged")]


def test_a_shorthand_suite_is_compared_and_named_in_the_command_that_repeats_it(
    shared_project, done
):
    again = shared_project.run("pr", "asv:asv_suite/", "--base", "HEAD")
    assert again.returncode == 1
    assert "benchgate pr asv:asv_suite --base" in again.stdout
