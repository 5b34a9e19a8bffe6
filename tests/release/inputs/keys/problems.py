"""A problem for each thing that an id can be made from: its fields, its token or its own id."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plain:
    M: int = 256
    tile: tuple = (4, 8)

    group = "gemm"

    def set_output(self, path):
        pass

    def command(self):
        return ["echo", str(self)]


class WithToken(Plain):
    run_invariant_token = "the same in every run"


@dataclass(frozen=True)
class WithId(Plain):
    id: str = ""


def plain():
    yield Plain()


def identified():
    yield from (WithToken(), WithId(id="gemm-1"), WithId(id="not a plain word"))
