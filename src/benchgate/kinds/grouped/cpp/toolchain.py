"""The compiler, and the flags that build against this interpreter's torch."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import torch

from benchgate.authoring import skip
from benchgate.records.case import digest

_FLAGS = (
    *("-std=c++20", "-O2", "-DNDEBUG", "-fPIC", "-shared", "-fvisibility-inlines-hidden"),
    # Turn warnings off, so that every snippet that the compiler names has an error.
    *("-w", "-fdiagnostics-color=never"),
    # Look for the user's headers in the current folder, which is this side's checkout.
    *("-iquote", "."),
)
_GCC_FLAGS = (
    "-fno-inline-functions-called-once",
    "--param=inline-unit-growth=1000",
    "--param=comdat-sharing-probability=100",
)
"""Flags that make what is inlined into a snippet depend less on the others in its file."""
_LIBRARIES = ("c10", "torch_cpu", "torch", "c10_cuda", "torch_cuda", "c10_hip", "torch_hip")


class CompileError(Exception):
    """The compiler refused; the message is what it said."""


class Toolchain:
    def __init__(self) -> None:
        """Find this interpreter's toolchain, or skip the case if there is no compiler."""
        compiler = _compiler()
        version = subprocess.run([*compiler, "--version"], capture_output=True, check=True).stdout
        root = Path(torch._C.__file__).parent
        command = [
            *compiler,
            *_FLAGS,
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *("-isystem", str(root / "include")),
            *("-isystem", str(root / "include/torch/csrc/api/include")),
        ]
        if b"clang" not in version:
            # Without OpenMP, at::parallel_for in a snippet would use one thread.
            command += [*_GCC_FLAGS, "-fopenmp"]
        command += shlex.split(os.environ.get("CXXFLAGS", ""))
        files = [file for name in _LIBRARIES for file in sorted(root.glob(f"lib/lib{name}.[sd]*"))]
        libraries = [*map(str, files), "-Xlinker", "-rpath", "-Xlinker", str(root / "lib")]
        if sys.platform == "linux":
            # Fail at link time, or one snippet's missing symbol would stop all from loading.
            libraries.append("-Wl,--no-undefined")
        # Include the libraries' sizes and times: a torch rebuilt from source keeps its version.
        builds = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        paths = [os.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH")]
        self.command, self.libraries = command, libraries
        self.identity = digest(command, libraries, version.hex(), paths, torch.__version__, builds)
        """Changes with the compiler, its flags and the build of torch."""

    def compile(self, source: str, library: Path) -> list[str]:
        """Build the library, and return the headers it read, except torch's and the system's."""
        rule = library.with_suffix(".d")
        arguments = ["-MMD", "-MF", str(rule), "-MT", "library:", "-o", str(library)]
        done = subprocess.run(
            [*self.command, *arguments, "-x", "c++", "-", "-x", "none", *self.libraries],
            input=source,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        )
        if done.returncode:
            raise CompileError(done.stderr or f"the compiler's exit code was {done.returncode}")
        names = re.findall(r"(?:\\.|[^\s\\])+", rule.read_text())[1:]
        paths = [re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in names]
        return [path for path in paths if Path(path).is_file()]


def _compiler() -> list[str]:
    if chosen := shlex.split(os.environ.get("CXX", "")):
        if not shutil.which(chosen[0]):
            skip(f'needs a C++ compiler, and CXX names "{chosen[0]}", which was not found')
        return chosen
    if not (name := next(filter(shutil.which, ("c++", "g++", "clang++")), None)):
        skip("needs a C++ compiler; install g++, or name one in CXX")
    return [name]
