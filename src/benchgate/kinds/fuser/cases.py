"""Listing a source's graphs under each fuser, and setting one up."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchgate.authoring import skip
from benchgate.errors import InputError, unknown
from benchgate.harness import devices
from benchgate.harness.workload import Workload
from benchgate.kinds.fuser import ir
from benchgate.kinds.fuser.fused_call import FusedCall
from benchgate.kinds.fuser.graph import Graph, naming
from benchgate.kinds.fuser.loading import find_graph, read_graphs
from benchgate.kinds.fuser.options import Options
from benchgate.records.case import Case, digest

_COPIES = 4
"""How many copies of the inputs exist at once: the timed one, and three for checking outputs."""


def expand(options: Options, folder: Path) -> Iterator[Case]:
    path = (folder / options.path).resolve()
    graphs = _chosen(read_graphs(path), options.graphs, path)
    _require_a_usable_graph(graphs, path)
    for name, text in graphs.items():
        text = ir.tidy(text)
        source = digest(text)
        places = options.devices or (ir.device_of(text),)
        for device, fuser in itertools.product(places, options.fusers):
            params = {"fuser": fuser, "device": device}
            yield Case(
                kind="fuser",
                group=path.stem,
                name=name,
                params=params,
                threads=options.threads,
                requires=devices.labels_needed(params),
                source=source,
                path=str(path),
            )


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    # Read the graph again here, because a module may make its graphs from this side's code.
    path = Path(case.path)
    text = find_graph(path, case.name)
    devices.select(case)
    with naming(case.name, path):
        graph = Graph(text, case.params["device"])
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if graph.input_bytes * (1 if case.needs_gpu else _COPIES) > memory:
        skip(
            f"its inputs and constants take {graph.input_bytes / 1e9:,.1f} GB, "
            f"which is too much for this machine's {memory / 1e9:,.1f} GB"
        )
    measure(FusedCall(case, graph))


def _chosen(graphs: dict[str, str], names: Sequence[str] | None, path: Path) -> dict[str, str]:
    for name in names or ():
        if name not in graphs:
            raise InputError(f"{path.name}: {unknown('graph', name, graphs)}")
    return {name: graphs[name] for name in names or graphs}


def _require_a_usable_graph(graphs: dict[str, str], path: Path) -> None:
    """Raise if no graph can be parsed. Otherwise a bad graph fails only its own cases."""
    errors = []
    for name, text in graphs.items():
        try:
            with naming(name, path):
                Graph(text, "cpu")
        except InputError as error:
            errors.append(error)
        else:
            return
    raise errors[0]
