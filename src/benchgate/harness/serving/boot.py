"""The script that the interpreter under test runs.

It makes ``benchgate`` importable by its location, so that nothing installed beside it comes onto
that interpreter's path.
"""

import importlib.util
import sys
from pathlib import Path


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("benchgate needs Python 3.11 or later in the interpreter under test")
    del sys.path[0]
    load_benchgate()
    role, descriptor, *import_paths = sys.argv[1:]
    sys.path[:0] = import_paths
    importlib.import_module(f"benchgate.harness.serving.{role}").serve(int(descriptor))


def load_benchgate() -> None:
    package = Path(__file__).parents[2]
    spec = importlib.util.spec_from_file_location("benchgate", package / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules["benchgate"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # A worker that multiprocessing started without forking.
    load_benchgate()
    sys.meta_path.append(importlib.import_module("benchgate.harness.benchmark_file").WorkerFinder())
