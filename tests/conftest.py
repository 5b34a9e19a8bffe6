pytest_plugins = [
    "fixtures.github",
    "fixtures.minio",
    "fixtures.project",
    "fixtures.scribe_endpoint",
]

_LONGEST = (
    "fleet/test_fleet.py",
    "grouped/test_whole_run.py",
    "pipeline/test_nightly.py",
    "pipeline/test_pr.py",
    "pipeline/test_pr_copies.py",
    "pipeline/test_pr_failures.py",
    "pipeline/test_counts_with_callgrind.py",
    "compile_time/test_standalone.py",
    "flows/test_bench.py",
    "release/test_outputs.py",
    "compile_time/test_pr.py",
    "pipeline/test_bisecting.py",
)


def pytest_collection_modifyitems(items):
    """Start the long files first, or one core would sit idle while the last of them ran."""
    items.sort(key=lambda item: not item.path.as_posix().endswith(_LONGEST))
