"""Keeps two runs on one machine from measuring on the same GPU at once."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from benchgate.errors import InfrastructureError
from benchgate.records.environment import Gpu

# A fixed folder, since the one that TMPDIR names differs between users and CI jobs.
LOCK_FOLDER = Path("/tmp/benchgate-gpu-locks")
_WAIT_SECONDS = 3600


@contextmanager
def lock_gpus(gpus: Sequence[Gpu]) -> Iterator[None]:
    """Hold all these GPUs. They are taken in a fixed order, or two runs could deadlock."""
    with ExitStack() as stack:
        for _, gpu in sorted({gpu.uuid or gpu.vendor: gpu for gpu in gpus}.items()):
            stack.enter_context(lock_device(gpu, _WAIT_SECONDS))
        yield


def lock_device(gpu: Gpu, timeout: float) -> AbstractContextManager[object]:
    """Hold the GPU against every user's runs. The system frees it if the holder is killed."""
    # Name the lock by UUID, or else by vendor: an index depends on what a process can see.
    path = LOCK_FOLDER / f"{quote(gpu.uuid or gpu.vendor, safe='')}.lock"
    try:
        with suppress(FileExistsError):
            LOCK_FOLDER.mkdir()
            # No sticky bit: with it, Linux may refuse to open another user's lock file.
            LOCK_FOLDER.chmod(0o777)
        return FileLock(path, mode=0o666).acquire(timeout=timeout)
    except Timeout:
        raise InfrastructureError(
            f"GPU {gpu.index} ({gpu.model}) is still in use by another run after {timeout:g} s; "
            f"wait for that run, or find it with `fuser {path}`"
        ) from None
    except OSError as error:
        raise InfrastructureError(
            f"cannot lock GPU {gpu.index} ({gpu.model}): {error}; "
            f"make {LOCK_FOLDER} a folder that every user can write to"
        ) from error
