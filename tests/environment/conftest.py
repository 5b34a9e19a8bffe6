import pytest

from benchgate.records.environment import Gpu, Host


@pytest.fixture(scope="session")
def host():
    """A quiet machine."""
    return Host(
        "bench-1", "Linux", "6.8.0", "x86_64", "EPYC 9654", 16, 16, 63 * 2**30,
        governor="performance", turbo=False, virtual=False, clock_mhz=2400.0, load=0.1,
    )  # fmt: skip


@pytest.fixture(scope="session")
def h100():
    return Gpu("nvidia", 0, "NVIDIA H100 80GB HBM3", "GPU-aa", "sm_90", "550.54", 81559 * 2**20)
