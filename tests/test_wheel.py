import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_has_one_top_level_name_and_every_file_of_the_source(tmp_path):
    source = tmp_path / "source"
    junk = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in ("src", "flows", "tasks", "configs"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=junk)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    package = tmp_path / "expected" / "benchgate"
    shutil.copytree(source / "src" / "benchgate", package)
    expected = {str(p.relative_to(package.parent)) for p in package.rglob("*") if p.is_file()}

    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"benchgate/flows/bench.py", "benchgate/configs/smoke.yaml"} <= expected
