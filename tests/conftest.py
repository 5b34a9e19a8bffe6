import pytest

pytest_plugins = [
    "fixtures.browser",
    "fixtures.github",
    "fixtures.minio",
    "fixtures.project",
    "fixtures.scribe_endpoint",
    "fixtures.triton",
]

_SLOW_FIXTURES = {"project", "shared_project", "minio", "fleet", "browser"}
_LONGEST = (
    "fleet/test_fleet.py",
    "fleet/test_nights.py",
    "fleet/test_hosts.py",
    "grouped/test_whole_run.py",
    "pipeline/test_nightly.py",
    "pipeline/test_pr.py",
    "pipeline/test_pr_copies.py",
    "pipeline/test_pr_failures.py",
    "pipeline/test_pr_imports.py",
    "pipeline/test_counts_with_callgrind.py",
    "compile_time/test_standalone.py",
    "flows/test_bench.py",
    "release/test_outputs.py",
    "compile_time/test_pr.py",
    "pipeline/test_bisecting.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use a slow fixture, and put the longest files first.

    Otherwise one core would sit idle while the last of those files ran.
    """
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: not item.path.as_posix().endswith(_LONGEST))
