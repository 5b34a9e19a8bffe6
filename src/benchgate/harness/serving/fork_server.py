"""The fork servers, which import once and start a child for each request.

The first imports torch, and runs no tensor operation and no user code. After a multi-threaded
operation its children's would hang, and after touching CUDA they could not use the GPU.

In a comparison it also forks *side servers*. Each imports one side's code, and then reports whether
it is still safe to fork.
"""

import contextlib
import functools
import gc
import importlib
import os
import platform
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import torch

from benchgate.harness import imports, processes, tracing
from benchgate.harness.benchmark_file import importing, run_header
from benchgate.harness.seeds import seed_everything
from benchgate.harness.serving import child, fork_safety, preloading, temporary
from benchgate.harness.serving.channel import Channel
from benchgate.harness.side_code import Code
from benchgate.harness.timing.heap import shuffle_heap
from benchgate.plugins import import_kind
from benchgate.records.environment import Software

_PARTING_SECONDS = 2.0
"""How long side servers get to remove their children's folders, once the supervisor has gone."""


def serve(descriptor: int) -> None:
    server = _ForkServer(descriptor)
    server.preload(["numpy.random"])  # Every child seeds it, and importing it takes 15 ms.
    server.serve()


class _ForkServer:
    """Each public method but ``serve`` is a request that the supervisor can make."""

    def __init__(self, descriptor: int) -> None:
        processes.adopt_orphans()
        self._channel = Channel(socket.socket(fileno=descriptor))
        self._folders: dict[int, tempfile.TemporaryDirectory[str]] = {}
        """By process id, the temporary folder of each child and side server."""
        self._side_servers: set[int] = set()

    def serve(self) -> NoReturn:
        try:
            # The socket closes when the supervisor ends, even by SIGKILL.
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    # Freeze, or a child's first full collection would copy all of torch's objects.
                    gc.freeze()
                    request = self._channel.receive()
                    self._channel.send({"value": getattr(self, request.pop("op"))(**request)})
        finally:
            for pid in self._folders.keys() - self._side_servers:
                self.reap(pid)
            end = time.monotonic() + _PARTING_SECONDS
            for pid in list(self._side_servers):
                while not processes.is_ending(pid) and time.monotonic() < end:
                    time.sleep(0.01)
                self.reap(pid)
        os._exit(0)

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
        preloading.preload(modules)

    def missed_any(self, variables: dict[str, str | None]) -> bool:
        return preloading.missed_any(variables)

    def start(self, spawn: bool, wrapper: list[str]) -> tuple[int, str]:
        """Start a child, and return its process id and its temporary folder."""
        spawn = spawn or not fork_safety.can_fork()
        pid = self._fork(functools.partial(_become_child, spawn=spawn, wrapper=wrapper))
        return pid, self._folders[pid].name

    def start_side_server(self) -> int:
        self._side_servers.add(pid := self._fork(lambda end: _SideServer(end, self).serve()))
        return pid

    def reap(self, pid: int) -> int:
        """Kill a child and all that it started. A code below zero is the signal that ended it."""
        processes.signal_group(pid, signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        folder = self._folders.pop(pid)
        self._side_servers.discard(pid)
        if self._folders.keys() == self._side_servers:
            processes.kill_orphans(spared=self._side_servers)
        folder.cleanup()
        return code

    def _fork(self, become: Callable[[int], None]) -> int:
        """Fork a process that has its own group and folder, and the request's socket and log."""
        connection, log = self._channel.descriptors
        folder = tempfile.TemporaryDirectory(prefix="benchgate-", ignore_cleanup_errors=True)
        if (pid := os.fork()) == 0:
            try:
                self._channel.close()
                temporary.enter(folder.name)
                os.setpgid(0, 0)
                processes.die_first_without_memory()
                os.dup2(log, 1)
                os.dup2(log, 2)
                os.close(log)
                become(connection)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        # Make the child's process group here as well, so that it exists before anyone signals it.
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)
        os.close(connection)
        os.close(log)
        self._folders[pid] = folder
        return pid


class _SideServer(_ForkServer):
    def __init__(self, descriptor: int, origin: _ForkServer) -> None:
        super().__init__(descriptor)
        self._folder = tempfile.gettempdir()
        self._inherited_folders = [self._folder, *getattr(origin, "_inherited_folders", ())]
        """The temporary folders that imports had, and whose paths children may have inherited."""
        self._contents: set[Path] = set()
        self._shared = fork_safety.shared_with_forks()
        self._header_ran = isinstance(origin, _SideServer)
        self._used_threads: bool = isinstance(origin, _SideServer) and origin._used_threads
        self._seconds = 0.0
        # Import with one thread, so that an operator that runs at import starts no pool.
        child.inherited_threads = child.inherited_threads or torch.get_num_threads()
        torch.set_num_threads(1)

    def import_ahead(
        self,
        code: dict[str, Any],
        file: str,
        begin: list[str],
        preloaded: list[str],
        modules: list[str],
        layout: int,
        traced: bool,
    ) -> dict[str, Any]:
        """Run a file's header if it has not run yet, and then import more modules.

        ``begin`` replaces the file's header with a kind's own: it is the kind's reference, its
        package, and the text of a ``Case.header``.
        ``preloaded`` are those that any fork server would import, so their time is not counted.
        ``layout`` seeds a shuffle of the heap, so that no two servers are unlucky in the same way.
        """
        side, hazard = Code(**code), None
        os.environ["TMPDIR"] = tempfile.tempdir = self._folder
        with (
            tracing.noting_files() if traced else contextlib.nullcontext(),
            fork_safety.noting_compilation() as compiled,
        ):
            try:
                header = functools.partial(_run_header, file, begin)
                harmless = self._import(side, header, preloaded, modules, layout)
                imports.check_origins(side)
            except BaseException:
                traceback.print_exc()
                harmless = False  # A child of another server meets the same error, and reports it.
        if {os.environ.get("TMPDIR"), tempfile.tempdir} != {self._folder}:
            hazard = "chose another temporary folder"
        tempfile.tempdir = self._folder
        temporary.leave()
        if harmless:
            hazard = hazard or fork_safety.find_hazard(self._shared, {*self._folders})
        return {
            "hazard": hazard or (None if harmless else ""),
            "seconds": self._seconds,
            "used_threads": self._used_threads,
            "compiled": bool(compiled),
        }

    def start(self, spawn: bool, wrapper: list[str]) -> tuple[int, str]:
        self._contents = temporary.contents(self._inherited_folders)
        return super().start(spawn, wrapper)

    def reap(self, pid: int) -> int:
        """Also delete what the child put in a temporary folder that was made at import."""
        was_child, code = pid not in self._side_servers, super().reap(pid)
        if was_child:
            temporary.delete(temporary.contents(self._inherited_folders) - self._contents)
        return code

    def _import(
        self,
        side: Code,
        header: Callable[[], None],
        preloaded: list[str],
        modules: list[str],
        layout: int,
    ) -> bool:
        """Run the header and the imports. Return False if ``modules`` changed earlier constants."""
        originals = torch.get_num_threads, torch.set_num_threads
        torch.get_num_threads = self._noting_threads(torch.get_num_threads)
        torch.set_num_threads = self._noting_threads(torch.set_num_threads)
        if not self._header_ran:
            self._header_ran, self._padding = True, shuffle_heap(layout)
            started = time.perf_counter()
            imports.enter(side)
            seed_everything()
            with fork_safety.sparing_the_driver():
                header()
            self._seconds += time.perf_counter() - started
        self.preload(preloaded)
        before, started = tracing.constants(side.root) if modules else {}, time.perf_counter()
        with importing():
            self.preload(modules)
        self._seconds += time.perf_counter() - started
        torch.get_num_threads, torch.set_num_threads = originals
        return not modules or before.items() <= tracing.constants(side.root).items()

    def _noting_threads(self, function: Callable[..., Any]) -> Any:
        """Wrap a function that reads or sets the thread count, which differs from case to case."""

        @functools.wraps(function)
        def noting(*arguments: Any) -> Any:
            self._used_threads = True
            return function(*arguments)

        return noting


def _run_header(file: str, begin: list[str]) -> None:
    if begin:
        reference, package, text = begin
        cases = importlib.import_module(import_kind(reference, package).cases)
        with importing():
            cases.begin(text)
    elif file:
        with importing():
            run_header(Path(file))


def _become_child(connection: int, spawn: bool, wrapper: list[str]) -> None:
    processes.die_with_parent()
    # Start a new interpreter if this fork cannot use the GPU, which only a fork can find out.
    if spawn or torch.cuda._is_in_bad_fork():
        os.set_inheritable(connection, True)
        boot = str(Path(__file__).with_name("boot.py"))
        arguments = [*wrapper, sys.executable, "-u", boot, "child", str(connection), *sys.argv[3:]]
        os.execv(arguments[0], arguments)
    child.serve(connection)
