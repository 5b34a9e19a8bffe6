"""Listing a ``command`` entry's problems.

A case's spec has ``output``, the result file, and ``commands``: for each side an ``argv``, or the
``status`` and ``reason`` for having none.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

from benchgate.kinds.command import google
from benchgate.kinds.command.options import Options, Site, fill
from benchgate.kinds.command.problems import expand_problems
from benchgate.records.case import Case, digest


def expand(options: Options, folder: Path) -> Iterator[Case]:
    site = Site(**options.site)
    if options.path:
        yield from expand_problems(folder / options.path, options.backcast, site)
        return
    name, source = options.name or Path(options.argv[0]).name, digest(options.argv)
    for index, values in enumerate(itertools.product(*options.grid.values())):
        params = dict(zip(options.grid, values, strict=True))
        output = site.result_file(name, index)
        argv = fill(options.argv, params | {"output": output})
        for benchmark, command in google.split(argv, site.folders[site.side], output, name):
            spec = {"output": output, "commands": {side: {"argv": command} for side in site.roots}}
            yield Case(
                kind="command", group=name, name=benchmark, params=params, source=source, spec=spec
            )
