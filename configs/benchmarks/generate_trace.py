"""Writes a made-up training run in Kineto's format, of any size; its times mean nothing.

python -m benchgate.configs.benchmarks.generate_trace training.json.gz 1
"""

import argparse
import gzip
import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>>(int)"
_KERNELS = (
    ("aten::mm", "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64"),
    ("aten::addmm", "ampere_sgemm_128x64_tn"),
    ("aten::bmm", "volta_sgemm_64x64_nn"),
    ("aten::mm", "Cijk_Ailk_Bljk_BBS_BH_MT128x128x32_MI32x32x8"),
    ("aten::softmax", "void softmax_warp_forward<float, float, float, 10>(float*, int)"),
    ("aten::layer_norm", "void at::native::vectorized_layer_norm_kernel<float, float>(int)"),
    ("c10d::allreduce_", "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"),
    *((f"aten::{op}", _ELEMENTWISE.format(op)) for op in ("add", "mul", "gelu", "fill", "sqrt")),
)
_HOST = {"pid": 4242, "tid": 4242}
_DEVICE = {"pid": 0, "tid": 7}


def write_trace(path: Path, megabytes: float) -> None:
    """Write about so many megabytes of JSON, zipped if the name ends in ``.gz``."""
    with path.open("wb") as raw:
        file = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if path.suffix == ".gz" else raw
        size = file.write(b'{"schemaVersion": 1, "traceEvents": [\n')
        for events in _launches():
            size += file.write(json.dumps(events)[1:-1].encode() + b",\n")
            if size >= megabytes * 1e6:
                break
        # As in real traces, some ids are text.
        end = {"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": events[-1]["ts"]}
        file.write(json.dumps(end).encode() + b'\n], "displayTimeUnit": "ms"}\n')
        file.close()


def _launches() -> Iterator[list[dict[str, Any]]]:
    draw = random.Random(0).random  # The one method whose sequence Python promises to keep.
    now = 4.2e12
    for number in itertools.count(1):
        operator, kernel = _KERNELS[int(draw() * draw() * len(_KERNELS))]
        now = round(now + 20 + 30 * draw(), 3)
        start, duration = round(now + 10 + 60 * draw(), 3), round(2 + 40 * draw(), 3)
        link = {"External id": number, "correlation": number}
        shapes = {"Input Dims": [[32, 512], [512, 512]], "Input type": ["float", "float"]}
        launch = {"stream": 7, "grid": [64, 1, 1], "block": [128, 1, 1]}
        flow = {"cat": "ac2g", "name": "ac2g", "id": number}
        yield [
            _span("cpu_op", operator, now, 18.5, link | shapes) | _HOST,
            _span("cuda_runtime", "cudaLaunchKernel", now + 4, 6.25, link) | _HOST,
            {"ph": "s", "ts": now + 4, **flow, **_HOST},
            _span("kernel", kernel, start, duration, link | launch) | _DEVICE,
            {"ph": "f", "ts": start, "bp": "e", **flow, **_DEVICE},
        ]


def _span(cat: str, name: str, ts: float, dur: float, args: dict[str, Any]) -> dict[str, Any]:
    return {"ph": "X", "cat": cat, "name": name, "ts": ts, "dur": dur, "args": args}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a made-up trace in Kineto's format.")
    parser.add_argument("path", type=Path, help="a .json or .json.gz file")
    parser.add_argument("megabytes", type=float, help="its size, unzipped")
    write_trace(**vars(parser.parse_args()))
