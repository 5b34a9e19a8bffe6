"""``compare`` on the files that Google Benchmark's --benchmark_out writes."""

import json


def report(*nanoseconds):
    rows = [
        {"name": "BM_add", "family_index": family, "real_time": each, "time_unit": "ns"}
        for family, each in enumerate(nanoseconds)
    ]
    return json.dumps({"context": {}, "benchmarks": rows}, indent=2)


def compared(project):
    done = project.run("compare", "base", "head", "--json")
    return done.json["comparisons"][0]


def test_two_files_give_a_ratio_and_as_one_process_each_no_verdict(project):
    project.write("base", report(100))
    project.write("head", report(200))
    found = compared(project)
    assert (found["name"], found["ratio"], found["verdict"]) == ("BM_add", 2, "inconclusive")


def test_a_folder_s_files_are_its_rounds(project):
    for number in range(6):
        project.write(f"base/{number}.json", report(1000 + number))
        project.write(f"head/{number}.json", report(3000 + number))
    project.write("head/other.json", "[]")
    assert compared(project)["verdict"] == "regressed"


def test_benchmarks_that_share_a_name_are_not_taken_for_repetitions_of_one(project):
    project.write("base", report(100, 100, 100))
    project.write("head", report(100, 1000, 100))
    found = compared(project)
    assert found["verdict"] == "failed"
    assert "several benchmarks are all called BM_add" in found["reason"]
