import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.kinds.grouped.cpp.statements import is_self_contained, keep_values

KEEP = ", benchgate::Keep{}"


@pytest.mark.parametrize(
    "code",
    [
        "x.sizes()[0];",
        "a * b;",
        "x += 1;",
        "a << 2 >> 1;",
        "f<int>(a, [] { b; });",
        "a < b->c;",
        'f(";");',
    ],
)
def test_an_expression_is_kept(code):
    assert keep_values(f"{code} // a; b") == f"{code[:-1]}{KEEP}; // a; b"


@pytest.mark.parametrize(
    "code", ["auto y = f();", "const T& y = x;", "std::map<A, B<C>> y{};", "c10::Guard y;"]
)
def test_a_variable_is_kept_at_the_end(code):
    assert keep_values(f"{code} // note") == f"{code} // note\nbenchgate::keep(y);"


@pytest.mark.parametrize(
    "code", ["TORCH_CHECK(x);", "if (a) b; else c;", "T* p;", "auto [a, b] = f();", ";", "f(;"]
)
def test_what_may_have_no_value_stays_as_it_is(code):
    assert keep_values(code) == code


def test_only_code_that_cannot_reach_its_neighbours_shares_a_file():
    assert is_self_contained("f('{', \"(\"); // }\n#pragma omp simd\nfor (;;) {}")
    for code in (
        "{",
        "}{",
        "(]",
        "/* open",
        "#define a b",
        'R"(open',
        "// comment \\",
        'f("open);',
    ):
        assert not is_self_contained(code), code


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab <>(){};=*&\"'/\n#:", max_size=30))
def test_keeping_values_only_adds_to_the_code(code):
    assert keep_values(code).split("\nbenchgate::keep(")[0].replace(KEEP, "") == code


def test_what_follows_a_parallel_loop_or_a_continued_comment_is_read_as_the_compiler_reads_it():
    loop = "#pragma omp parallel for\nfor (;;) {} "
    assert keep_values(f"{loop}f();") == f"{loop}f(){KEEP};"
    assert keep_values("// \\\nauto y = 1;") == "// \\\nauto y = 1;"


@pytest.mark.parametrize("piece", ["/* ", 'R"(', '"\\', "'\\", "<", "{}", "a ", "a *"])
def test_hostile_code_takes_one_pass(piece):
    """Were it quadratic, this would take many minutes."""
    code = " " * 50_000 + f"a {piece * 100_000}{'>' * 100_000};"
    assert keep_values(code).startswith(code[:-1])
