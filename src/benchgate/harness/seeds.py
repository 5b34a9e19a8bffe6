"""The same random inputs in every process."""

import random
import sys

import torch


def seed_everything() -> None:
    random.seed(0)
    torch.default_generator.manual_seed(0)
    # Seed the generators one by one: torch.manual_seed takes 10 ms in a fork, formatting
    # tracebacks.
    if torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed_all(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)
