"""The options, markers and hooks of pytest-benchmark and pytest-codspeed, which have no effect.

A project's settings and ``conftest.py`` may name them, and pytest refuses unknown ones.
"""

import pytest

from benchgate.kinds.pytest.fixture import NAMES

_SWITCHES = "autosave disable disable-gc enable only quiet save-data skip verbose"
_VALUED = """
    calibration-precision columns compare compare-fail confidence cprofile cprofile-dump
    cprofile-loops cprofile-top csv group-by histogram json max-time min-rounds min-time name netrc
    precision save sort storage time-unit timer warmup warmup-iterations
"""
_CODSPEED_VALUED = "max-rounds max-time mode warmup-time"


class StandIn:
    def pytest_addoption(self, parser: pytest.Parser) -> None:
        for name in _SWITCHES.split():
            parser.addoption(f"--benchmark-{name}", action="store_true")
        for name in _VALUED.split():
            parser.addoption(f"--benchmark-{name}", nargs="?")
        parser.addoption("--codspeed", action="store_true")
        for name in _CODSPEED_VALUED.split():
            parser.addoption(f"--codspeed-{name}")

    def pytest_plugin_registered(self, plugin: object, manager: pytest.PytestPluginManager) -> None:
        """Make a plugin's hooks for pytest-benchmark optional, as nothing declares them."""
        for caller in manager.get_hookcallers(plugin) or ():
            if caller.name.startswith("pytest_benchmark_"):
                for hook in caller.get_hookimpls():
                    hook.optionalhook = True  # type: ignore[misc]

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in NAMES:
            config.addinivalue_line("markers", f"{name}: a benchmark")
