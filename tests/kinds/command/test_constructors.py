import contextlib
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.command.constructors import construct
from benchgate.kinds.command.fields import fields_of
from benchgate.records.case import Case


@dataclass(frozen=True)
class Types:
    a: str = "float"
    block: int = -1


@dataclass(unsafe_hash=True)
class GEMM:
    M: int = 1024
    pad: tuple = (0, 0)
    types: Types = Types()


@dataclass(unsafe_hash=True)
class GEMMRun(GEMM):
    def command(self):
        return ["gemm"]


CLASSES = {"Types": Types, "GEMM": GEMM, "GEMMRun": GEMMRun}
SCALARS = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text() | st.none()


@pytest.mark.parametrize("token", ["GEMMRun(M=512)", "GEMM(M=512)", " gemm::GEMM( 512, )\n"])
def test_a_base_class_means_its_run_class(token):
    assert construct(token, CLASSES) == GEMMRun(M=512)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SCALARS, st.tuples(SCALARS, st.tuples(SCALARS)), st.text(), st.integers())
def test_a_problem_is_rebuilt_from_its_repr_and_from_its_cases_token(m, pad, a, block):
    problem = GEMMRun(m, pad, Types(a, block))
    assert construct(repr(problem), CLASSES) == problem
    case = Case("command", "gemm", "GEMMRun", fields_of(problem, ()))
    assert construct(case.token, CLASSES) == problem


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ("GEMM(M=open('x', 'w'))", "is not a number"),
        ("GEMM(M=2**9)", "is not a number"),
        ("GEMM(M=Types().a)", "is not a number"),
        ("GEMM(*[1])", "is not a number"),
        ("GEMM(**{'M': 1})", "name each argument once"),
        ("GEMM(M=1, M=2)", "once|repeated"),
        ("GEMM(M=1).command()", "more than one call"),
        ("GEMM(M=1", "never closed"),
        ("GEMM(pads=(1, 2))", 'did you mean "pad"'),
        ("GEMM(M={'a': 1})", "unhashable"),
        (f"GEMM(M={'[' * 30}{']' * 30})", "nested more than 20"),
        (f"GEMM(M={'-' * 9000}1)", "--token"),
        (f"GEMM(M='{'x' * 30_000}')", "at most 20,000"),
    ],
    ids=lambda text: text[:24],
)
def test_anything_but_a_plain_constructor_call_is_refused(token, message):
    with pytest.raises(InputError, match=message):
        construct(token, CLASSES)


@pytest.mark.parametrize("token", ["softmax(n=1)", "Types(a='x')", "GEMM", ""])
def test_a_token_of_no_problem_class_is_left_to_other_entries(token):
    assert construct(token, CLASSES) is None


PIECES = [*"()[]{},:=-*.'\"\\\0\n 1", "M=", "types=", "Types(", "GEMM(", "None", "1e999", "\udc80"]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_a_problem_or_a_token_error(text):
    with contextlib.suppress(InputError):
        assert isinstance(construct(f"GEMM({text})", CLASSES), GEMMRun)
