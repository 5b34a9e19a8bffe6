"""The ways to take device time. The supervisor imports this, so it must not need torch."""

# From the least demanding to the most: a call that allows one allows those before it.
METHODS = {
    "events": "events with host gaps, cold L2",
    "queued": "events behind a blocking kernel, cold L2",
    "graph": "events around a graph replay, warm L2",
}


def least_demanding(a: str, b: str) -> str:
    """Give the technique that two sides can both use, given the one that each chose."""
    return min(a, b, key=list(METHODS).index)
