"""Which machine measured which part of a run."""

from benchgate.records.run import LOCAL_TARGET, Run, Shard


def is_distributed(run: Run) -> bool:
    """Whether reports have to say where each part ran."""
    return len(run.shards) > 1 or any(s.attempt.target != LOCAL_TARGET for s in run.shards)


def host(shard: Shard) -> str | None:
    """None for a shard that was lost."""
    return next((found.host.hostname for found in shard.environments.values()), None)


def placement(target: Run) -> str:
    """``shard 1 on ci-7, shard 2 lost``: people count from one, and the records from zero."""
    return ", ".join(
        f"shard {shard.attempt.shard + 1} "
        + (f"on {host(shard)}" if shard.environments else "lost")
        for shard in sorted(target.shards, key=lambda shard: shard.attempt.shard)
    )
