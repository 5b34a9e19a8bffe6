"""Whether the Submit button of Prefect's UI starts a run, in Chromium, while a benchmark runs.

The benchmark keeps every core and the only agent busy. So each run is cancelled once it has
started, or fifty processes would wait for that agent.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from targets import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fixtures.fleet import Fleet, wait_for
from fixtures.project import Project

MOST_STARTING = 4
BENCHMARK = f"""
import torch
from benchgate import benchmark

@benchmark(params={{"n": range(1000)}}, threads={os.cpu_count()})
def matmul(n):
    x = torch.randn(512, 512)
    return lambda: x @ x
"""


def submit(page, url):
    """Open the form and press Submit once. Return the server's answer to the page."""
    page.goto(url)
    page.get_by_role("textbox", name="filter").fill("matmul")
    with page.expect_response("**/create_flow_run") as answer:
        page.get_by_role("button", name="Submit").click()
    return answer.value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=50)
    submissions = parser.parse_args().submissions
    starting, started = set(), set()

    def count_starting():
        for run_id in [each for each in starting if fleet.flow_run(each).get("start_time")]:
            starting.remove(run_id)
            started.add(run_id)
            fleet.post(f"/flow_runs/{run_id}/set_state", state={"type": "CANCELLING"})
        return len(starting)

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        project = Project(Path(folder, "project"))
        project.write("bench.py", BENCHMARK)
        project.commit()
        fleet = Fleet(project)
        try:
            fleet.up("--repository", ".", "--suite", "bench.py")
            busy = fleet.submit("bench/adhoc")
            wait_for(lambda: any(each["start_time"] for each in fleet.shards(busy)), "the agent")
            deployment = fleet.api.get("/deployments/name/bench/adhoc").json()["id"]
            url = f"http://127.0.0.1:{fleet.port}/v2/deployments/deployment/{deployment}/run"
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(120_000)
            for number in range(submissions):
                answer = submit(page, url)
                print(f"{number + 1}: {answer.status}", flush=True)
                if answer.ok:
                    starting.add(answer.json()["id"])
                wait_for(lambda: count_starting() < MOST_STARTING, "runs to start")
            wait_for(lambda: not count_starting(), "the last runs to start")
            state = fleet.shards(busy)[0]["state_type"]
        finally:
            fleet.stop()
    figure = f"{len(started)} of {submissions}"
    report(
        [
            ("submissions that started a run", figure, "all", len(started) == submissions),
            ("the benchmark beside them, at the end", state, "RUNNING", state == "RUNNING"),
        ]
    )


if __name__ == "__main__":
    main()
