"""A script's timings, with the real ``triton.testing`` and torch's ``Timer``, become cases."""

import pytest

WRAPPER = """
    from triton.testing import do_bench

    def median(call):
        return do_bench(call, quantiles=[0.5, 0.2, 0.8])[0]
"""

SCRIPT = """
    import sys

    import torch
    import triton
    from torch.utils.benchmark import Compare, Timer
    from wrapper import median

    def note(text):
        with open(sys.argv[1], "a") as file:
            print(text, file=file)

    for size in (1, 2, 3, 4):
        note("set-up")
        x = torch.ones(size)
        assert median(lambda: x + 1) > 0

    filled = []
    assert triton.testing.do_bench_cudagraph(filled.clear, return_mode="all")[0] > 0
    triton.testing.do_bench(lambda: 1 / 0)

    timer = Timer("y += x", "y = x.clone()", globals={"x": x}, label="add", sub_label="small",
                  description="in place", num_threads=2)
    Compare([timer.blocked_autorange(), timer.timeit(3), timer.adaptive_autorange()]).print()

    @triton.testing.perf_report(triton.testing.Benchmark(
        ["n"], [8], "variant", ["torch", "ours"], ["Torch", "Ours"], "sums", {"dtype": torch.half}
    ))
    def sums(n, variant, dtype):
        x = torch.ones(n, dtype=dtype)
        return 1 / triton.testing.do_bench(x.sum, grad_to_none=[x])

    if __name__ == "__main__":
        sums.run(print_data=True, show_plots=True, save_path="plots")
        note("end")
"""

ON_GPU = """
    import torch
    import triton

    DEVICE = triton.runtime.driver.active.get_active_torch_device()
    x = torch.ones(3, device=DEVICE)

    @triton.testing.perf_report(
        triton.testing.Benchmark(["n"], [1, 2], "provider", ["torch"], ["Torch"], "add", {})
    )
    def add(n, provider):
        x = torch.ones(n, device=DEVICE)
        return triton.testing.do_bench(lambda: x + x)

    add.run()
"""

PROVIDERS = """
    import time

    import torch
    from torch.utils.benchmark import Timer
    from triton.testing import Benchmark, do_bench, perf_report

    model = torch.nn.Dropout()
    Timer("model(x)", globals={"model": model, "x": (x := torch.ones(9))}).timeit(1)
    model.eval()
    Timer("model(x)", globals={"model": model, "x": x}).timeit(1)

    @perf_report(Benchmark(["n"], [1], "provider", ["ours", "torch"], ["a", "b"], "naps", {}))
    def naps(n, provider):
        return do_bench(lambda: time.sleep(0.002 if provider == "ours" else 0.01))

    naps.run()
"""


def test_like_timers_are_two_cases_and_providers_are_ranked_against_torch(project, triton_path):
    project.write("providers.py", PROVIDERS)
    variables = {"PYTHONPATH": str(triton_path)}
    done = project.run("run", "script:providers.py", "--rounds", 1, "--json", env=variables)
    _, second, ours, _ = done.json["cases"]
    assert second["params"] == {"nth": 2}
    assert ours["speedup"]["value"] > 2


@pytest.fixture(scope="module")
def cases(shared_project, triton_path):
    project = shared_project
    project.write("wrapper.py", WRAPPER)
    project.write("timings.py", SCRIPT)
    project.write("on_gpu.py", ON_GPU)
    entries = "[{kind: script, path: timings.py, args: [notes]}, {kind: script, path: on_gpu.py}]"
    project.write("suite.yaml", f"env: {{PYTHONPATH: '{triton_path}'}}\nbenchmarks: {entries}")
    return project.run("run", "suite.yaml", "--rounds", "2", "--json").json["cases"]


def test_a_timing_is_named_by_its_labels_its_point_or_its_call_and_loop(cases):
    point = {"n": 8, "dtype": "torch.float16"}
    assert [(case["name"], case["params"]) for case in cases[:9]] == [
        *(("x + 1", {"size": size}) for size in (1, 2, 3, 4)),
        ("clear", {}),
        ("1 / 0", {}),
        ("add", {"sub_label": "small", "description": "in place", "threads": 2}),
        ("sums", point | {"variant": "torch"}),
        ("sums", point | {"variant": "ours"}),
    ]


def test_a_timing_that_fails_costs_no_other(cases):
    assert [case["status"] for case in cases[:9]] == ["ok"] * 5 + ["failed"] + ["ok"] * 3
    assert "ZeroDivisionError" in cases[5]["reason"]


def test_a_process_goes_on_from_timing_to_timing(shared_project, cases):
    """It runs once to be listed, once for the pilots, once a round, and again after the failure.

    Noise that looks like warm-up may add a second pilot or two. A process a timing would be 27.
    """
    notes = (shared_project.folder / "notes").read_text().split()
    assert 1 + 1 + 2 + 1 <= notes.count("set-up") / 4 <= 8
    assert notes.count("end") == 1


def test_a_report_saves_nothing(shared_project, cases):
    assert not (shared_project.folder / "plots").exists()


def test_a_report_that_needs_a_gpu_is_listed_without_one(cases):
    assert [case["params"]["n"] for case in cases[9:]] == [1, 2]
    for case in cases[9:]:
        assert case["status"] == "ok" or "GPU" in case["reason"]


def test_strides_tell_timings_apart_and_earlier_results_stay_out_of_names(project):
    script = """
        import torch
        from torch.utils.benchmark import Timer

        def bench(n, times):
            times.append(Timer("n + 1", globals={"n": n}).timeit(1).mean)

        times, big = [], torch.ones(8, 64)
        bench(8, times)
        bench(16, times)
        for x in (big[:, :8], big[:, ::8], big.to_sparse_csr()):
            Timer("x.sum()", globals={"x": x}).timeit(1)
    """
    project.write("timings.py", script)
    listed = project.run("list", "script:timings.py", "--json").json["cases"]
    assert [case["params"] for case in listed] == [{"n": 8}, {"n": 16}, {}, {"nth": 2}, {"nth": 3}]
