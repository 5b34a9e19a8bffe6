"""Parameter values whose names, and so whose ids, are easy to change by accident."""

import dataclasses
import enum
import math
from pathlib import PurePosixPath

import numpy as np
import torch

from benchgate import benchmark


class Layout(enum.Flag):
    ROWS = 1
    COLUMNS = 2


@dataclasses.dataclass(frozen=True)
class Tile:
    m: int
    order: str


NUMBERS = [1, 1.0, True, -0.0, 1e-7, 1e22, 2**70, math.nan, -math.inf, 1j, None]
TEXTS = ["", "1", "µs", "😀", 'it\'s "so"', "a\nb\x1b", "a\\b", b"\x00"]
CONTAINERS = [(), (1, [2, (3,)]), {"b": 1, "a": {2: None}}, {"z", "y", 10, 9}, range(3)]
OBJECTS = [Layout.ROWS, Layout(0), Tile(4, "N"), Tile, math.sqrt, PurePosixPath("a/b")]
ARRAYS = [np.float32(0.5), np.int64(7), np.array([[1, 2]]), np.dtype("int8")]
TORCH = [torch.float16, torch.Size([2, 3]), torch.device("cpu"), torch.relu, torch.nn.ReLU]


@benchmark(params={"value": NUMBERS + TEXTS + CONTAINERS + OBJECTS + ARRAYS + TORCH})
def one(value):
    return int


@benchmark(params={"z": "text", "a": range(2), "device": ["cpu", "cuda:1"]})
def grid(z, a, device):
    return int


@benchmark(threads=2)
def two_threads():
    return int


@benchmark(threads=[1, 2])
def größe(threads):
    return int
