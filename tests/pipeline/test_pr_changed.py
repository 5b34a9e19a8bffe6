"""`pr --changed` measures the cases that a change can reach, and lists the rest."""

import pytest

BENCHMARKS = """
    import pathlib
    import threading

    import first
    import second
    from benchgate import benchmark

    @benchmark
    def calls_first():
        return first.work

    @benchmark
    def calls_second():
        return second.work

    @benchmark
    def reads_a_constant():
        return lambda: sum(range(first.SIZE))

    @benchmark
    def reads_prose():
        text = pathlib.Path(first.__file__).with_name("README.md").read_text()
        return text.split

    @benchmark
    def uses_a_thread():
        thread = threading.Thread(target=first.work)
        thread.start()
        thread.join()
        return second.work
"""
MODULE = "SIZE = {}\n\ndef work():\n    return sum(range({}))\n"
ALL = {"calls_first", "calls_second", "reads_a_constant", "reads_prose", "uses_a_thread"}


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("first.py", MODULE.format(100, 101), {"calls_first", "uses_a_thread"}),
        ("first.py", MODULE.format(101, 100), ALL),
        ("README.md", "other words", {"reads_prose", "uses_a_thread"}),
        ("kernel.cpp", "int main() {}", ALL),
    ],
    ids=["a function", "a constant", "prose", "native code"],
)
def test_only_cases_that_may_have_used_the_change_are_measured(project, file, text, expected):
    project.write("cases.py", BENCHMARKS)
    project.write("first.py", MODULE.format(100, 100))
    project.write("second.py", MODULE.format(100, 100))
    project.write("README.md", "some words")
    project.commit()
    project.write(file, text)
    project.commit()
    done = project.run(
        *("pr", "cases.py", "--base", "HEAD~", "--changed", "--threshold", 0.9, "--json")
    )

    rows = [row for row in done.json["comparisons"] if row["metric"] == "time"]
    left_out = {row["name"]: row["reason"] for row in rows if row["verdict"] == "skipped"}
    assert (done.returncode, {row["name"] for row in rows}) == (0, ALL), done.stderr
    assert left_out.keys() == ALL - expected
    assert all("not affected" in reason for reason in left_out.values())
    untraced = any("kernel.cpp" in warning for warning in done.json["warnings"])
    assert untraced == (file == "kernel.cpp")
