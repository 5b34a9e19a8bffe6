"""Short names for content: a case's source, and what is kept in the cache."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Take JSON values. Some cases' ids are made of this, so its result must never change."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
