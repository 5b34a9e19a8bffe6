import dataclasses
from pathlib import Path

import pytest

import benchgate.configs
from benchgate.errors import InputError
from benchgate.records.suite import Entry, Suite, Target
from benchgate.suite.loading import load_suite, read_placement
from benchgate.suite.settings import SuiteKeys

ENTRY = "benchmarks:\n  - path: ops.py\n"
FULL = f"""{ENTRY}\
name: 3.10
rounds: 3
timeout: 1e2
threshold: 5 %
budget: 0
gated_metrics: [time, peak_memory]
env: {{MODE: no, REF: 695e0514, OLD: 0123456, EMPTY: ""}}
pass_env: [HF_HOME, MY_*]
import_paths: [./python/]
build: make -j 04 "a; b"
targets:
  h100: {{labels: [cuda, h100], shards: 2}}
  any:
"""


@pytest.mark.parametrize(
    "content",
    [FULL, "\ufeff" + FULL, FULL.replace("\n", "\r\n"), FULL.encode("utf-16"), f"---\n{FULL}---\n"],
    ids=["plain", "bom", "crlf", "utf-16", "markers"],
)
def test_every_setting_is_read_as_typed(load, tmp_path, content):
    suite = load(content)
    assert [(entry.kind, entry.options["path"]) for entry in suite.entries] == [
        ("function", "ops.py")
    ]
    assert suite == Suite(
        name="3.10",
        path=tmp_path / "suite.yaml",
        entries=suite.entries,
        targets={"h100": Target(("cuda", "h100"), 2), "any": Target()},
        rounds=3,
        has_rounds_key=True,
        timeout=100.0,
        threshold=0.05,
        budget=0.0,
        gated_metrics=("time", "peak_memory"),
        env={"MODE": "no", "REF": "695e0514", "OLD": "0123456", "EMPTY": ""},
        pass_env=("HF_HOME", "MY_*"),
        import_paths=("python",),
        build=("make", "-j", "04", "a; b"),
    )


def test_every_field_of_a_suite_can_be_set():
    fields = {field.name for field in dataclasses.fields(Suite)}
    assert fields - {"path", "entries", "has_rounds_key"} == {*SuiteKeys.__annotations__} - {
        "benchmarks"
    }


def test_a_suite_is_named_by_its_stem_and_blank_keys_keep_their_defaults(load):
    suite = load(ENTRY + "env:\nbudget: null\n")
    assert (suite.name, suite.env, suite.budget) == ("suite", {}, None)
    assert not suite.has_rounds_key
    assert suite.entries[0].where == "suite.yaml:2"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  - {kind: functon, path: ops.py}", 'unknown kind "functon"; did you mean "function"'),
        ("  - {pth: ops.py}", 'did you mean "path"'),
        ("  - {path: gone.py}", "gone.py.*No such file"),
        ("  - {kind: function}", 'needs "path"'),
        ("  - path:", 'kind "function" needs "path"'),
        ("  - ops.py", "- path: ops.py"),
        ("treshold: 0.1", 'did you mean "threshold"'),
        ("threshold: 5", 'write "5%" or 0.05'),
        ("threshold: -1%", "over 0"),
        ("threshold: .nan", "must be a number"),
        ("threshold: 0,02", "must be a number"),
        ("rounds: 010", "leading zero"),
        ("rounds: true", "whole number"),
        ("rounds: 0", "from 1 to"),
        ("timeout: 1:30", "in seconds"),
        ("timeout: 1e999", "must be a number"),
        ("gated_metrics: [tme]", 'did you mean "time"'),
        ("gated_metrics: []", "nothing could fail"),
        ("env: {A: }", "has no value"),
        ("env: [A=1]", "must be a mapping"),
        ("pass_env: ['*']", "NAME or a PREFIX"),
        ("import_paths: [a/../../b]", "leaves the checkout"),
        ("import_paths: [/usr/lib]", "leaves the checkout"),
        ("build: make&&make install", "without a shell"),
        ("build: make -j$(nproc)", "without a shell"),
        ("build: [make, '|', tee]", "without a shell"),
        ("build: CC=gcc make", "under env"),
        ("build: make 'all", "balance the quotes"),
        ("targets: {../up: {}}", "a target's name"),
        ("targets: {a: {shard: 2}}", 'did you mean "shards"'),
        ("benchmarks: []", 'repeated key "benchmarks", first at suite.yaml:1'),
        ("name: !!python/name:os.system x", "not supported"),
        ("name: &a [*a]", "32 levels"),
        ("\tname: a", "not tabs"),
        ("name:\xa0a: b: c", "no-break space"),
        ("name: *a", "names no anchor"),
        ('  - {kind: command, argv: [a], params: {m: ["\\0"]}}', "NUL"),
        ("name: a: b", "not valid YAML"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_fix(load, line, message):
    with pytest.raises(InputError, match=f"^suite.yaml:3: .*{message}"):
        load(f"{ENTRY}{line}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a suite is a mapping"),
        ("name: a", "no benchmarks"),
        (f"{ENTRY}---\n{ENTRY}", "second YAML document"),
        (ENTRY.encode() + b"name: caf\xe9\n", "suite.yaml:3: .*UTF-8"),
        ("#" * 2**22 + "\n", "at most 4 MiB"),
        ("[" * 100_000, "32 levels"),
        ("[" * 33 + "]" * 33, "32 levels"),
        ("a: &a [" + "1," * 1000 + "]\nb: [" + "*a," * 250 + "]", "250,000 values"),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{i + 1}: &a{i + 1} {{<<: [{f'*a{i},' * 9}]}}\n" for i in range(9)),
            "250,000 values",
        ),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)),
            "250,000 values",
        ),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)),
            "32 levels",
        ),
        (f"a: &a {'x' * 30_000}\nb: [{'*a,' * 200}]", "4 MiB"),
        (f"build: {'x' * 40_000}", "32,000 characters"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_is_no_suite_or_past_a_limit_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_grids_count_together_against_the_limit_on_cases(load):
    params = f"{{m: &m {[*range(500)]}, n: *m}}"
    grid = f"benchmarks:\n- &a {{kind: command, argv: [a], params: {params}}}\n"
    assert len(load(grid + "- *a\n" * 3).entries) == 4
    with pytest.raises(InputError, match=r"^suite.yaml:6: .*more than 1,000,000 cases"):
        load(grid + "- *a\n" * 200)


def test_a_deployment_reads_the_name_and_targets_without_the_files_of_the_suite(tmp_path):
    path = tmp_path / "night.yaml"
    path.write_text("benchmarks: [{path: gone.py}]\ntargets: {a: {shards: 2}}\n")
    assert read_placement(path, "night.yaml") == ("night", {"a": Target(shards=2)})
    path.write_text("benchmarks: []\ntarget: {}\n")
    with pytest.raises(InputError, match=r'^night.yaml:2: .*did you mean "targets"'):
        read_placement(path, "night.yaml")


def test_words_need_no_brackets_and_a_choice_may_be_in_any_case(load):
    suite = load(
        "benchmarks:\n- kind: Function\n  path: ops.py\n  metrics:\n"
        "pass_env: A, B\ntargets: {a: {labels: cuda h100}}"
    )
    assert suite.entries[0].options["metrics"] == ["time"]
    assert (suite.pass_env, suite.targets["a"].labels) == (("A", "B"), ("cuda", "h100"))


def test_a_merged_anchor_can_be_overridden(load):
    suite = load(ENTRY + "targets:\n  a: &a {labels: cuda, shards: 2}\n  b: {shards: 3, <<: *a}")
    assert suite.targets["b"] == Target(("cuda",), 3)


def test_a_name_may_hold_any_script(load):
    assert load(f"{ENTRY}name: Zoe\u0308 👩\u200d💻").name == "Zoë 👩\u200d💻"


def test_a_build_may_call_a_shell_itself(load):
    assert load(ENTRY + 'build: sh -c "a && b"').build == ("sh", "-c", "a && b")


@pytest.mark.usefixtures("load")
def test_a_python_file_is_a_suite_of_one_entry(tmp_path):
    entry = Entry("function", {"path": "ops.py"}, "ops.py:1")
    assert load_suite("ops.py") == Suite("ops", tmp_path / "ops.py", (entry,))


@pytest.mark.parametrize(
    "path", sorted(Path(benchgate.configs.__file__).parent.glob("*.yaml")), ids=lambda p: p.stem
)
def test_a_shipped_suite_loads_by_name(path):
    assert load_suite(path.stem).path == path.resolve()


@pytest.mark.usefixtures("load")
@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("smok", 'did you mean "smoke"'),
        (".", "is a folder.*ops.py"),
        ("gone.yaml", "no such file"),
        ("x" * 300 + ".yaml", "no such file"),
        ("notes.txt", "is not a suite"),
    ],
)
def test_anything_else_is_refused_with_advice(typed, message):
    Path("notes.txt").touch()
    with pytest.raises(InputError, match=message):
        load_suite(typed)
