"""A session of the real pytest that collects once, and can then run any one test.

Each side collects in its own checkout, so ``conftest.py`` and the project are its own. Only the
text of the test files is head's.
"""

import importlib.util
import os
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import _prepareconfig

from benchgate.authoring import skip
from benchgate.errors import InputError
from benchgate.harness.benchmark_file import run_file
from benchgate.harness.seeds import seed_everything
from benchgate.harness.serving.failures import describe
from benchgate.harness.workload import Workload
from benchgate.kinds.pytest.fixture import Benchmark, Fixtures, is_benchmark
from benchgate.kinds.pytest.stand_in import StandIn
from benchgate.records.case import Case

_OUR_ARGUMENTS = (
    *("--capture=no", "--assert=plain", "--color=no", "--override-ini=required_plugins="),
    # We stand in for the first two plugins. pytest-randomly would reorder and reseed the tests.
    *("-p", "no:benchmark", "-p", "no:codspeed", "-p", "no:randomly"),
)


class Collection:
    def __init__(
        self, paths: Sequence[Path], args: Sequence[str], sources: Mapping[Path, Path]
    ) -> None:
        """Collect ``paths``. ``sources`` maps a path, which need not exist, to the file to run."""
        self._sources = sources
        self._errors: dict[Path, BaseException] = {}
        self._reports: list[pytest.TestReport] = []
        self._raised: list[BaseException] = []
        self._fixtures = Fixtures()
        found = [next(each for each in (path, *path.parents) if each.exists()) for path in paths]
        no_coverage = ["--no-cov"] if importlib.util.find_spec("pytest_cov") else []
        arguments = [*map(str, dict.fromkeys(found)), *args, *_OUR_ARGUMENTS, *no_coverage]
        os.environ["PYTEST_VERSION"] = pytest.__version__
        # These are the steps of pytest.main, which offers no way to pause after collecting.
        try:
            config = _prepareconfig(arguments, [self, self._fixtures, StandIn()])
            self._session = pytest.Session.from_config(config)
            config._do_configure()
            config.hook.pytest_sessionstart(session=self._session)
            config.hook.pytest_collection(session=self._session)
        except pytest.UsageError as error:
            if not self._errors:
                said = next((s for s in str(error).splitlines() if "error:" in s), error)
                raise InputError(f"pytest refuses its arguments: {said}") from None

    def benchmarks(self) -> list[pytest.Item]:
        return [*filter(is_benchmark, self._session.items)]

    def refuse_errors(self) -> None:
        """Raise if a file could not be collected, as pytest would stop."""
        if not self._session.config.option.continue_on_collection_errors:
            for path, error in self._errors.items():
                if not isinstance(error, pytest.skip.Exception):
                    raise InputError(f"pytest cannot collect {path.name}: {describe(error)}")

    def run(self, file: Path, test: str, case: Case, measure: Callable[[Workload], None]) -> None:
        """Run a test with its fixtures, and raise what it raised."""
        for item in self._session.items:
            if item.path == file and item.nodeid.partition("::")[2] == test:
                break
        else:
            error = next((e for path, e in self._errors.items() if file.is_relative_to(path)), None)
            if isinstance(error, pytest.skip.Exception):
                skip(str(error))
            raise error or InputError(f"{case.label} is not collected with this side's code")
        self._fixtures.current = benchmark = Benchmark(item, case, measure)
        seed_everything()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        for report in self._reports:
            if report.failed:
                raise self._raised[0] if self._raised else InputError(str(report.longrepr))
            if hasattr(report, "wasxfail") and report.skipped:
                skip(f"it is expected to fail: {report.wasxfail}".removesuffix(": "))
            if isinstance(report.longrepr, tuple):
                skip(report.longrepr[2].removeprefix("Skipped: "))
        benchmark.finish()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> Any:
        module = _Module.from_parent(parent, path=module_path)
        module.source = self._sources.get(module_path, module_path)
        return module

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Ignore all but ``sources``. For a file that this side lacks, pytest gets its folder."""
        wanted = any(path.is_relative_to(collection_path) for path in self._sources)
        return None if wanted or not self._sources else True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """Add the files that this side lacks to the nearest folder that it has, and keep errors."""
        report = (yield).get_result()
        if raised := report.call and report.call.excinfo:
            error = raised.value
            self._errors[collector.path] = error.__cause__ or error
        elif isinstance(collector, pytest.Directory):
            for path in (path for path in self._sources if not path.exists()):
                if next(filter(Path.exists, path.parents)) == collector.path:
                    report.result.append(self.pytest_pycollect_makemodule(path, collector))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo:
            self._raised.append(call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)


class _Module(pytest.Module):
    source: Path

    def _getobj(self) -> Any:
        """Run the source with the folder above its packages first on the path, as pytest does."""
        top = next(each for each in self.path.parents if not (each / "__init__.py").exists())
        if str(top) not in sys.path:
            sys.path.insert(0, str(top))
        module = run_file(self.source)
        self.config.pluginmanager.consider_module(module)
        return module
