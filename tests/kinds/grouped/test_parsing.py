"""Signatures, variants, tables and labels."""

import functools
import keyword
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.grouped.api import GroupedStmts, GroupedVariants
from benchgate.kinds.grouped.loading import flatten
from benchgate.kinds.grouped.parsing import Signature, label_of, name_of, parse_stmts

quick = settings(derandomize=True, deadline=None, max_examples=100)
names = st.text("abx_", min_size=1, max_size=4).filter(lambda name: not keyword.iskeyword(name))
gaps = st.sampled_from(["", " ", "  "])
HEADER = f"{'Python':40} | C++\n{'-' * 40} | {'-' * 40}\n"


def statements(variants):
    return [(label, each.py_fwd_stmt, each.cpp_fwd_stmt) for label, each in variants.items()]


@quick
@given(st.lists(names, max_size=4), st.none() | names, gaps, gaps)
def test_a_signature_reads_the_same_however_it_is_spaced(arguments, result, left, right):
    text = f"{left}f({f'{left},{right}'.join(arguments)}){right}->{left}{result}{right}"
    assert Signature.parse(text) == Signature(tuple(arguments), result)


@quick
@given(st.text("f(), ->aNone.1\n", max_size=8), st.text("(), ->aif.1", max_size=5))
def test_a_signature_is_refused_or_makes_valid_python(arguments, result):
    try:
        signature = Signature.parse(f"f({arguments}) -> {result}")
    except InputError:
        return
    compile(signature.python_call("model"), "<signature>", "exec")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f(x) -> a, b", "several results"),
        ("f(x) -> (a, b)", "several results"),
        ("f(x)", "must read"),
        ("g(x) -> y", "must read"),
        ("f(x y) -> z", "'x y' is not a variable"),
        ("f(x) ->", "'' is not a variable"),
    ],
)
def test_a_bad_signature_says_what_is_wrong(text, message):
    with pytest.raises(InputError, match=message):
        Signature.parse(text)


def test_variants_pair_lines_by_label_and_position():
    variants = GroupedVariants(
        """
        early
        # @SETUP
        if True:
            x = 1
        # @one
        a
        # a comment is a blank
        c  # @not a label
        # @two
        d
        # @one
        e
        """,
        """
        // @Global Setup
        #include <cmath>
        // @only
        z;
          // @one
        a;
        b;

        // @setup
        int x;
        """,
        num_threads=(1, 2),
    )
    assert statements(variants) == [
        (("",), "early", None),
        (("one", "Case:  0"), "a", "a;"),
        (("one", "Case:  1"), None, "b;"),
        (("one", "Case:  2"), "c  # @not a label", None),
        (("one", "Case:  3"), "e", None),
        (("two",), "d", None),
        (("only",), None, "z;"),
    ]
    (setup,) = {each.setup for each in variants.values()}
    assert (setup.py_setup, setup.cpp_setup) == ("if True:\n    x = 1", "int x;")
    assert setup.global_setup == "#include <cmath>"
    assert {each.num_threads for each in variants.values()} == {(1, 2)}


@pytest.mark.parametrize("character", "\f\x1c\x85\u2028")
def test_only_a_line_ending_ends_a_variant(character):
    line = f"f('{character}')"
    assert statements(GroupedVariants(*parse_stmts(f"{HEADER}{line:40} |"))) == [
        (("",), line, None)
    ]


@pytest.mark.parametrize("signature", ["f(x) -> y, z", "f(x) -> None", None])
def test_a_file_can_catch_a_bad_definition_as_it_does_with_pytorch(signature):
    with pytest.raises(ValueError, match=r"signature|result"):
        GroupedStmts("x + 1", signature=signature, autograd=True)


def test_only_cpp_variants_have_a_global_setup():
    with pytest.raises(InputError, match=r"only C\+\+"):
        GroupedVariants("# @global_setup\nimport os\n# @a\n1")


@quick
@given(st.lists(st.tuples(st.none() | names, st.none() | names), min_size=1, max_size=14))
def test_a_table_of_variants_gives_each_row_that_has_code(rows):
    cells = [("# @label", "// @label"), *((a or "# none", b or "") for a, b in rows)]
    table = HEADER + "\n".join(f"{left:40} | {right}".rstrip() for left, right in cells)
    kept = [row for row in rows if any(row)]
    labels = [("label", "Case: " + str(index).rjust(2)) for index in range(len(kept))]
    labels = [("label",)] if len(kept) == 1 else labels
    assert statements(GroupedVariants(*parse_stmts(textwrap.indent(table, "    ")))) == [
        (label, *row) for label, row in zip(labels, kept, strict=True)
    ]


@quick
@given(
    st.lists(st.sampled_from(["a", " b", "", "  ", "# c", " # d", "# @x", "# @y", "#@z", "# @"]))
)
def test_variants_lose_no_statement_and_invent_none(lines):
    expected = sorted(line.strip() for line in lines if line.strip() in ("a", "b"))
    found = statements(GroupedVariants("\r\n".join(lines)))
    assert sorted(python for _, python, _ in found) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_table_keeps_indentation_and_bars_of_its_own(newline):
    rows = [f"{'f(a | b,':40} | f(a | b,", f"{'    c)':40} |     c);", f"{'d':40} |"]
    table = textwrap.indent("\n" + HEADER + "\n".join(rows) + "\n", "  ").replace("\n", newline)
    assert parse_stmts(table) == ("f(a | b,\n    c)\nd", "f(a | b,\n    c);\n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a | b\n- | -\nc | d", "the header"),
        (HEADER.replace("-", "=") + "a", "dashes"),
        (HEADER + "a | a;", "line 3 of a table needs 40 characters"),
        (HEADER + f"{'a':40} |a;", "line 3"),
        (HEADER + "a\t| a;", "write spaces for its tabs"),
    ],
)
def test_a_misshapen_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        parse_stmts(table)


def test_flatten_joins_strings_tuples_and_nothing():
    one = GroupedStmts("1")
    nested = {"a": {None: one, ("b", "c"): {"d": one}}, None: {"e": one}}
    assert list(flatten(nested)) == [("a",), ("a", "b", "c", "d"), ("e",)]


def test_flatten_refuses_what_it_cannot_label():
    one, endless = GroupedStmts("1"), {}
    endless[None] = endless
    bomb = functools.reduce(lambda inner, _: dict.fromkeys("ab", inner), range(30), {})
    for nested, message in (
        ({"a": {"b": one}, ("a", "b"): one}, "two definitions have the label ('a', 'b')"),
        ({1: one}, "the key 1"),
        ({"a": "x + 1"}, "('a',) is a str"),
        (endless, "more than 32 deep"),
        (bomb, "more than 200,000 keys"),
        ([one], "takes a dict"),
    ):
        with pytest.raises(InputError, match=re.escape(message)):
            flatten(nested)


@quick
@given(st.lists(st.text("a/\\\n ", max_size=4), min_size=1, max_size=3).map(tuple))
def test_a_label_can_be_read_back_from_its_name(label):
    assert label_of(name_of(label)) == label
