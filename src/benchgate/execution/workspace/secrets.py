"""The secrets that a user hands to their benchmarks, and keeping those out of logs and reasons."""

import os

VARIABLE = "BENCHGATE_PASS_SECRETS"
"""Names the variables to hand over, with spaces or commas between them."""


def handed_secrets() -> dict[str, str]:
    names = os.environ.get(VARIABLE, "").replace(",", " ").split()
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def masked(data: bytes) -> bytes:
    """Replace each handed secret by as many stars, so that a log can be rewritten in place."""
    for secret in sorted(map(os.fsencode, handed_secrets().values()), key=len, reverse=True):
        data = data.replace(secret, b"*" * len(secret))
    return data
