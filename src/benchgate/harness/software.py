"""Describing the interpreter under test, from inside it."""

import platform
import sys
from pathlib import Path

import torch

from benchgate.records.environment import Software


def describe_software() -> Software:
    packages: dict[str, str] = {}
    # The folders' names say it all; parsing each package's metadata takes a good part of a second.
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
