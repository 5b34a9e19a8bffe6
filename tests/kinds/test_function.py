import sys
import textwrap

import pytest

from benchgate import authoring
from benchgate.errors import InputError
from benchgate.kinds.function import Options
from benchgate.kinds.function import cases as function


@pytest.fixture
def expand(tmp_path, monkeypatch):
    monkeypatch.setattr(authoring.decorator, "definitions", [])
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "argv", sys.argv[:])

    def expand(source, name="ops.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        header = "import functools, torch\nfrom benchgate import benchmark\n"
        (tmp_path / name).write_text(header + textwrap.dedent(source))
        return list(function.expand(Options(name), tmp_path))

    yield expand
    sys.modules.pop("benchgate_ops", None)


def test_every_combination_is_a_case_with_its_own_threads_and_needs(expand):
    cases = expand("""
        @benchmark(params={"device": ["cpu", "cuda"]}, threads=[1, 4])
        def add(device): ...
    """)
    assert [(case.params["device"], case.threads, case.needs_gpu) for case in cases] == [
        ("cpu", 1, False),
        ("cpu", 4, False),
        ("cuda", 1, True),
        ("cuda", 4, True),
    ]
    assert len({case.id for case in cases}) == 4


def test_only_a_function_that_uses_dynamo_is_counted_from_a_parent_that_has_it(expand):
    cases = expand("""
        @benchmark
        def plain(): ...
        @benchmark
        def compiled(): torch.compile(print)
        @benchmark
        def trained(): torch.optim.SGD([])
    """)
    assert [case.preload for case in cases] == [(), ("torch._dynamo",), ("torch._dynamo",)]


def test_an_id_survives_a_move_an_edit_and_a_longer_grid(expand):
    (before,) = expand("@benchmark(params={'m': [1], 'n': [2]})\ndef add(m, n): ...")
    _, after = expand("@benchmark(params={'n': [9, 2], 'm': 1})\ndef add(m, n): 0", "new/ops.py")
    assert before.id == after.id == "e0d34b786284a407"
    assert before.source != after.source


def test_decorators_on_either_side_keep_the_name(expand):
    cases = expand("""
        @torch.no_grad()
        @benchmark(params={"n": [1]})
        def above(n): ...

        @benchmark(params={"n": [1]})
        @torch.no_grad()
        def below(n): ...

        @torch.no_grad()
        @benchmark(params={"n": [1]})
        @benchmark(params={"n": [2]})
        def twice(n): ...
    """)
    assert [case.label for case in cases] == [
        "above(n=1)",
        "below(n=1)",
        "twice(n=2)",
        "twice(n=1)",
    ]


@pytest.mark.parametrize(
    "source",
    [
        """
        @benchmark
        def op(): return torch.ones
        @benchmark
        def op(): return torch.zeros
        """,
        """
        for make in (torch.ones, torch.zeros):
            @benchmark
            def op(make=make): return make
        """,
        """
        def hiding(function):
            def op(): return function()
            return op
        @benchmark
        @hiding
        def ones(): ...
        @benchmark
        @hiding
        def zeros(): ...
        """,
    ],
    ids=["redefined", "made in a loop", "renamed by a decorator"],
)
def test_two_functions_of_one_name_are_refused_instead_of_measured_as_one(expand, source):
    with pytest.raises(InputError, match=r"both called ops::op\(\)"):
        expand(source)


def test_a_file_with_no_benchmark_is_refused(expand):
    with pytest.raises(InputError, match="no @benchmark function"):
        expand("def add(): ...")


def test_a_function_with_no_source_of_its_own_changes_with_its_file(expand):
    (one,), (two,) = (expand(f"exec('@benchmark\\ndef add(): return {n}')") for n in (1, 2))
    assert (one.id, one.source != two.source) == (two.id, True)
