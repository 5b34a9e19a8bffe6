"""The fork server: imports torch once, and starts a child for each request.

It runs no tensor operation and no user code. After a multi-threaded operation its children's would
hang, and after touching CUDA they could not use the GPU.
"""

import contextlib
import gc
import importlib
import os
import platform
import signal
import socket
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import torch

from benchgate.harness import processes
from benchgate.harness.serving import child, temporary
from benchgate.harness.serving.channel import Channel
from benchgate.records.environment import Software

_ASK_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"


def serve(descriptor: int) -> None:
    processes.adopt_orphans()
    server = _ForkServer(Channel(socket.socket(fileno=descriptor)))
    server.preload(["numpy.random"])  # Every child seeds it, and importing it takes 15 ms.
    try:
        # The socket closes when the supervisor ends, even by SIGKILL.
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                # Freeze, or a child's first full collection would walk, and so copy, all of torch.
                gc.freeze()
                request = server.channel.receive()
                server.channel.send({"value": getattr(server, request.pop("op"))(**request)})
    finally:
        for pid in list(server.children):
            server.reap(pid)
    os._exit(0)


class _ForkServer:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.children: dict[int, tempfile.TemporaryDirectory[str]] = {}

    def describe(self) -> Software:
        packages: dict[str, str] = {}
        # Read names and versions off the folders; parsing the metadata takes most of a second.
        for folder in sys.path:
            for metadata in Path(folder).glob("*-*.dist-info"):
                name, _, version = metadata.stem.partition("-")
                packages.setdefault(name.lower().replace("_", "-"), version)
        return Software(
            executable=sys.executable,
            python=platform.python_version(),
            torch=str(torch.__version__),
            torch_commit=torch.version.git_version,
            cuda=torch.version.cuda,
            rocm=torch.version.hip,
            packages=dict(sorted(packages.items())),
        )

    def preload(self, modules: list[str]) -> None:
        # Have torch ask NVML, not the driver, whether there is a GPU. Some imports ask, such as
        # torch.utils.cpp_extension, and once the driver has been asked no fork can use a GPU.
        before = os.environ.get(_ASK_NVML)
        os.environ[_ASK_NVML] = "1"
        for name in modules:
            # A child that needs the module imports it again, and reports any error as its own.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        if before is None:
            del os.environ[_ASK_NVML]
        else:
            os.environ[_ASK_NVML] = before

    def start(self, spawn: bool, wrapper: list[str]) -> tuple[int, str]:
        """Return the child's process id and its temporary folder."""
        connection, log = self.channel.descriptors
        spawn = spawn or not _can_fork()
        folder = tempfile.TemporaryDirectory(prefix="benchgate-", ignore_cleanup_errors=True)
        if (pid := os.fork()) == 0:
            try:
                self.channel.close()
                temporary.enter(folder.name)
                _become_child(connection, log, spawn, wrapper)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        # Make the child's process group here as well, so that it exists before anyone signals it.
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)
        os.close(connection)
        os.close(log)
        self.children[pid] = folder
        return pid, folder.name

    def reap(self, pid: int) -> int:
        """Kill a child and all that it started. A code below zero is the signal that ended it."""
        processes.signal_group(pid, signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        folder = self.children.pop(pid)
        if not self.children:
            processes.kill_orphans()
        folder.cleanup()
        return code


def _can_fork() -> bool:
    touched_gpu: bool = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    return sys.platform == "linux" and not touched_gpu and threading.active_count() == 1


def _become_child(connection: int, log: int, spawn: bool, wrapper: list[str]) -> None:
    os.setpgid(0, 0)
    processes.die_with_parent()
    processes.die_first_without_memory()
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    # Start a new interpreter if this fork cannot use the GPU, which only a fork can find out.
    if spawn or torch.cuda._is_in_bad_fork():
        os.set_inheritable(connection, True)
        boot = str(Path(__file__).with_name("boot.py"))
        arguments = [*wrapper, sys.executable, "-u", boot, "child", str(connection), *sys.argv[3:]]
        os.execv(arguments[0], arguments)
    child.serve(connection)
