"""The same random inputs in every process."""

import random
import sys

import torch

seed = 0
"""Changed only to find out whether a case's inputs depend on it."""


def seed_everything(offset: int = 0) -> None:
    value = seed + offset
    random.seed(value)
    torch.default_generator.manual_seed(value)
    # Seed each generator: in a fork, torch.manual_seed spends 10 ms formatting tracebacks.
    if torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed_all(value)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(value)
