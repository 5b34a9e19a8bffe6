import pytest

from benchgate.errors import InputError
from benchgate.suite.loading import load_suite

FILES = {
    "ops/a.py": "\ufeff@benchmark\r\ndef a(): ...",
    "ops/deep/b.py": "@benchgate.benchmark(threads=2)\ndef b(): ...",
    "ops/made.py": "for f in functions:\n    benchmark(f)",
    "ops/helper.py": "def benchmark(f): ...\ntimer.benchmark(g)",
    "ops/notes.md": "@benchmark",
    "ops/.hidden/c.py": "@benchmark",
    "odd[1].py": "",
}


@pytest.fixture
def entries(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def entries(path):
        item = f"{{path: '{path}', metrics: [instructions]}}"
        (tmp_path / "suite.yaml").write_text(f"benchmarks:\n  - {item}")
        return load_suite(tmp_path / "suite.yaml").entries

    return entries


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("ops", ["ops/a.py", "ops/deep/b.py", "ops/made.py"]),
        ("./ops/", ["ops/a.py", "ops/deep/b.py", "ops/made.py"]),
        ("ops/*", ["ops/a.py", "ops/made.py"]),
        ("**/b.py", ["ops/deep/b.py"]),
        ("odd[1].py", ["odd[1].py"]),
    ],
)
def test_a_folder_or_a_glob_gives_an_entry_for_each_benchmark_file(entries, path, files):
    expected = [{"path": file, "metrics": ["instructions"]} for file in files]
    assert [entry.options for entry in entries(path)] == expected


def test_one_that_gives_no_file_is_refused_with_its_line(entries):
    with pytest.raises(InputError, match=r'suite.yaml:2: "ops/h\*.py" has no benchmark file'):
        entries("ops/h*.py")
