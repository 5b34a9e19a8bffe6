"""A run's fuser cases, as TorchBench's ``nvfuser`` userbenchmark writes them."""

import json
from collections import defaultdict

from benchgate.errors import InputError
from benchgate.records.metric import TIME
from benchgate.records.run import Run


def export(run: Run) -> str:
    """Return head's times in milliseconds. Skipped cases are left out: the format has no status."""
    found: dict[str, list[tuple[dict[str, object], float]]] = defaultdict(list)
    commits = set()
    for shard in run.shards:
        for result in shard.results:
            case = result.case
            if (case.kind, result.side, result.status) != ("fuser", "head", "ok"):
                continue
            commits.add(shard.environments["head"].software.torch_commit)
            traits: dict[str, object] = {
                "target": shard.attempt.target,
                "source": case.group,
                "device": case.params["device"],
                "threads": case.threads,
            }
            found[f"{case.params['fuser']}:{case.name}"] += [
                (traits, each.value * 1000) for each in result.measurements if each.metric == TIME
            ]
    if not found:
        raise InputError(
            f"the run {run.info.id} measured no fuser case, and userbenchmark holds only those; "
            "try --format csv"
        )
    if len(commits) > 1:
        raise InputError(
            f"the run {run.info.id} used {len(commits)} builds of torch, and userbenchmark names "
            "only one; try --format csv"
        )
    # Find the traits that tell any two times of one key apart, and add them to every key. Otherwise
    # a bare key could be a CPU's time for one fuser and a GPU's for the next.
    varying = {
        trait
        for times in found.values()
        for traits, _ in times
        for trait, value in traits.items()
        if value != times[0][0][trait]
    }
    metrics = {
        key
        + "".join(f"[{name}={value}]" for name, value in traits.items() if name in varying): time
        for key, times in found.items()
        for traits, time in times
    }
    environ = {"pytorch_git_version": commits.pop()}
    return json.dumps({"name": "nvfuser", "environ": environ, "metrics": metrics}, indent=4) + "\n"
