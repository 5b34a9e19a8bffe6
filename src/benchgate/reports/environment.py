"""Where a run was measured, as a few labelled lines."""

from benchgate.records.environment import Environment, Gpu
from benchgate.records.run import Run
from benchgate.reports.units import quantity


def environment_facts(run: Run) -> list[tuple[str, str]]:
    """Return labelled facts. One that the sides share appears once; the others name their side."""
    several = len({shard.attempt.target for shard in run.shards}) > 1
    facts: list[tuple[str, str]] = []
    for shard in run.shards:
        target = f"{shard.attempt.target}: " if several else ""
        sides = {side: _facts(shard.environments[side]) for side in sorted(shard.environments)}
        for name in dict.fromkeys(name for found in sides.values() for name in found):
            values = {side: found[name] for side, found in sides.items() if name in found}
            shared = len(values) == len(sides) and len(set(values.values())) == 1
            facts += [
                (f"{target}{name}" if shared else f"{target}{name} ({side})", value)
                for side, value in values.items()
            ]
    return list(dict.fromkeys(facts))


def _facts(environment: Environment) -> dict[str, str]:
    host, software, revision = environment.host, environment.software, environment.revision
    edits = "with uncommitted edits" if revision and revision.dirty else None
    facts = {
        "Commit": _joined(revision.commit[:12], revision.branch, edits) if revision else "",
        "Machine": _joined(
            host.hostname,
            f"{host.system} {host.kernel}",
            host.architecture,
            "virtual" if host.virtual else None,
        ),
        "CPU": _joined(
            host.cpu,
            f"{host.logical_cores} logical cores" if host.logical_cores else None,
            f"{quantity(host.memory_bytes, 'B')} of memory" if host.memory_bytes else None,
            host.governor and f"governor {host.governor}",
            "turbo on" if host.turbo else None,
        ),
        **{f"GPU {gpu.index}": _gpu(gpu) for gpu in environment.gpus},
        "Software": _joined(
            f"Python {software.python}",
            software.torch and f"torch {software.torch}",
            software.cuda and f"CUDA {software.cuda}",
            software.rocm and f"ROCm {software.rocm}",
        ),
        "Variables": " ".join(f"{name}={value}" for name, value in environment.variables.items()),
        "Fingerprint": environment.fingerprint,
    }
    return {name: value for name, value in facts.items() if value}


def _gpu(gpu: Gpu) -> str:
    return _joined(
        gpu.model,
        gpu.architecture,
        quantity(gpu.memory_bytes, "B") if gpu.memory_bytes else None,
        gpu.driver and f"driver {gpu.driver}",
        "shared with other processes" if gpu.other_processes else None,
    )


def _joined(*parts: str | None) -> str:
    return ", ".join(part for part in parts if part)
