"""Whatever is typed, a reader gives a result or an InputError."""

import contextlib
import json
import random
import re
from dataclasses import replace

import pytest

from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.suite.expectations import ExpectationsFile, read_counts
from benchgate.suite.tokens import cases_for_token

TRIES = 500
PIECES = [
    *"\n\r\t ,;|:#&*!%?-+=.'\"`\\()[]{}<>~\0\x1b\x85\u2028\ufeff\udc80é²٣",
    *("no", "null", "''", "[]", "{}", "0", "-1", "3.10", "1e-3", "1e999", "1e-999", "nan", "1,000"),
    *("9**9**9", "9" * 5000, f"{'9' * 400}+1j", "(" * 300, "[" * 300, "-" * 3000, "a," * 1000),
    *("*a", "&a ", "<<: ", "!!str ", "---\n", '"\\0"', '"\\ud800"', "../", "name", "value"),
]
SUITE = """\
name: a
threshold: 2%
budget: 0
gated_metrics: [time]
env: &a {A: b}
import_paths: src
build: make 'a b'
targets: {a: {labels: [b], shards: 2}}
benchmarks:
  - {path: ops.py, metrics: [time]}
  - {kind: grouped, path: ops.py, compile: no}
  - {kind: compile_time, path: ops.py, iterations: 2}
  - {kind: fuser, path: ops.py, device: [cpu], threads: 1}
  - {kind: trace, inputs: [ops.py], backends: [pandas], data_dir: .}
  - kind: command
    argv: [a, "{m}"]
    params: {m: [1, 0.5], <<: *a}
    metrics: {time: {field: t, unit: ms}}
    profiler: {argv: ["{output}"], metrics: {hits: {field: h, better: lower}}}
    timeout: 5
"""
TABLES = [
    'a,count,1200,0.1\n\n"b, c",count,"3,000,000",1.5%\nf(m=1, n=2),count,7,0\n',
    'Title\nMetric;Name;Value;Margin;Note\ncount;a;1.200;0,1;"x\ny"\ncount;b;7;2%\n',
    "a\tcount\t1 200\nb\tcount\t1.5E+01\n",
]
CASES = [Case("function", "ops", "f", {"a": [1, {"b": "c, d=e"}], "f-g": -0.5})]


def mutations(*samples):
    generator = random.Random(0)
    for _ in range(TRIES):
        words = re.findall(r"\w+|\W", generator.choice(samples))
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(words) + 1)
            pool = generator.choice([PIECES, words, [""]]) or PIECES
            words[at : at + generator.choice([0, 1, 1, 3])] = [generator.choice(pool)]
        yield "".join(words)


def test_a_suite_that_loads_has_options_that_are_strict_json(load):
    load(SUITE)
    for text in mutations(SUITE):
        with contextlib.suppress(InputError):
            suite = load(text.encode(errors="surrogateescape"))
            json.dumps([entry.options for entry in suite.entries], allow_nan=False)


def test_a_table_that_is_read_can_be_refreshed_and_read_again(tmp_path):
    path = tmp_path / "table.csv"
    for text in mutations(*TABLES):
        path.write_bytes(text.encode(errors="surrogateescape"))
        with contextlib.suppress(InputError):
            read_counts(path)
        try:
            file = ExpectationsFile(path)
        except InputError:
            continue
        rows = [replace(row, value=row.value // 2 + 1000) for row in file.expectations]
        path.write_bytes(file.text_with(rows).encode())
        assert ExpectationsFile(path).expectations == rows, text


@pytest.mark.filterwarnings("error")
def test_a_token_finds_its_case_or_nothing():
    for token in mutations(CASES[0].token):
        assert cases_for_token(CASES, token) in ([], CASES)
