import os
import stat
import subprocess
import sys

import pytest

from benchgate.errors import InfrastructureError
from benchgate.execution.processes import gpu_lock
from benchgate.execution.processes.gpu_lock import lock_device
from benchgate.records.environment import Gpu

CARD = Gpu("nvidia", 0, "H100", "GPU-1")
HOLDER = """
import pathlib, sys
from benchgate.execution.processes import gpu_lock
from benchgate.records.environment import Gpu
gpu_lock.LOCK_FOLDER = pathlib.Path(sys.argv[1])
with gpu_lock.lock_device(Gpu("nvidia", 3, "H100", "GPU-1"), 0):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_lock, "LOCK_FOLDER", tmp_path / "locks")
    return tmp_path / "locks"


def is_free(gpu):
    try:
        with lock_device(gpu, 0):
            return True
    except InfrastructureError:
        return False


def test_another_process_holds_the_card_under_any_index_until_it_is_killed(folder):
    argv = [sys.executable, "-c", HOLDER, folder]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(InfrastructureError, match=r"H100.*in use"), lock_device(CARD, 0.05):
            pass
        holder.kill()
    assert is_free(CARD)


def test_another_card_is_free():
    with lock_device(CARD, 0):
        assert is_free(Gpu("nvidia", 0, "H100", "GPU-2"))


def test_cards_without_a_uuid_share_a_lock():
    with lock_device(Gpu("amd", 0, "MI300X"), 0):
        assert not is_free(Gpu("amd", 1, "MI300X"))


def test_an_error_inside_passes_through_and_frees_the_card():
    with pytest.raises(FileNotFoundError), lock_device(CARD, 0):
        raise FileNotFoundError
    assert is_free(CARD)


def test_other_users_can_open_the_lock_whatever_the_umask(folder):
    umask = os.umask(0o077)
    try:
        with lock_device(Gpu("nvidia", 0, "A100", "MIG-GPU-1/2/0"), 0):
            (path,) = folder.iterdir()
            assert stat.S_IMODE(path.stat().st_mode) == 0o666
    finally:
        os.umask(umask)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o777


def test_an_unusable_folder_is_an_infrastructure_error(folder):
    folder.touch()
    with pytest.raises(InfrastructureError, match="every user can write"), lock_device(CARD, 0):
        pass
