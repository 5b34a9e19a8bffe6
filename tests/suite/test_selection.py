import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.suite import Selection
from benchgate.suite.selection import select

CASES = [
    Case("function", "ops", "softmax", {"n": 1}),
    Case("function", "ops", "softmax", {"n": 1.0}),
    Case("function", "ops", "softmax", {"n": True}),
    Case("function", "other", "softmax", {"n": 1}),
    Case("function", "ops", "Conv", {"shape": [2, 3], "mode": "a, b=c"}),
    Case("function", "ops", "bare"),
    Case("command", "a::b", "my gemm (v2)", {"block-size": float("-inf"), "class": None}),
]


def chosen(**filters):
    ids = [case.id for case in CASES]
    return [ids.index(case.id) for case in select(CASES, Selection(**filters))]


def test_no_filter_selects_everything():
    assert chosen() == list(range(len(CASES)))


def test_keywords_match_part_of_a_name_or_a_parameter_in_any_case():
    assert chosen(keywords=("N=TRUE", "conv")) == [2, 4]


def test_a_keyword_that_is_in_no_name_matches_a_file_s_stem_or_a_value():
    assert (chosen(keywords=("other",)), chosen(keywords=("TRUE",))) == ([3], [2])
    assert chosen(keywords=("r",)) == [5]


def test_filters_of_different_sorts_must_all_match():
    assert chosen(keywords=("soft",), ids=(CASES[3].id[:6], CASES[5].id)) == [3]
    with pytest.raises(InputError, match="-k and --id together"):
        chosen(keywords=("soft",), ids=(CASES[5].id,))


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("softmax(n=1)", [0, 3]),
        (" ops :: softmax ( n = 1, ) ", [0]),
        ("softmax(n=1.00)", [1]),
        ("softmax(n=True)", [2]),
        ('Conv(mode="a, b=c",shape=(2,3))', [4]),
        ("Conv( shape=[2, 3] , mode='a, b=c' )", [4]),
        ("bare", [5]),
        ("ops::bare( )", [5]),
        ("my gemm (v2)(class=None, block-size=-inf)", [6]),
    ],
)
def test_a_token_matches_by_value_and_type(token, expected):
    assert chosen(tokens=(token,)) == expected


@pytest.mark.parametrize(
    "token",
    ["softmax", "softmax(n=2)", "softmax(n=2, n=1)", "softmax(1)", "softmax(n={1})", "bare(", ""],
)
def test_a_token_that_matches_nothing_is_an_error_even_beside_one_that_does(token):
    with pytest.raises(InputError, match=r"(?s)matches no case.*ops::softmax\(n=1\)"):
        chosen(tokens=("bare", token))


@pytest.mark.parametrize("filters", [{"keywords": ("soft", "typo")}, {"ids": (CASES[0].id, "zz")}])
def test_each_keyword_and_id_must_match(filters):
    with pytest.raises(InputError, match="matches no case"):
        chosen(**filters)


def test_a_token_is_never_run(tmp_path):
    with pytest.raises(InputError):
        chosen(tokens=(f"softmax(n=open({str(tmp_path / 'made')!r}, 'w'))",))
    assert not (tmp_path / "made").exists()


def test_an_empty_suite_is_an_error():
    with pytest.raises(InputError, match="no cases"):
        select([], Selection())


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(), st.text(), st.dictionaries(st.text(), values, max_size=3))
def test_every_token_selects_its_own_case(group, name, params):
    case = Case("function", group, name, params)
    assert case.token.isprintable()
    assert select([*CASES, case], Selection(tokens=(case.token,))) == [case]


def test_awkward_names_have_ids_and_tokens_of_their_own():
    texts = ["a", "a ", "a\n", "a\0", "../a", "[b]a", "=a", "'a'", '"a"', "é", "e\u0301", "\udc80"]
    cases = [Case("command", t, u, {t: u}) for t in texts for u in texts]
    assert len({case.id for case in cases}) == len(cases)
    for case in cases:
        assert select(cases, Selection(tokens=(case.token,))) == [case]


def test_an_id_never_changes():
    case = Case("function", "../ops", "=é\n", {"b": ["<i>", 1.0], "a": None}, threads=2)
    assert case.id == "6353191feb5afe5c"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(st.sampled_from(["a", "b-c", "if"]), values))
def test_the_order_of_arguments_does_not_matter(params):
    case = Case("function", "g", "f", params)
    token = Case("function", "g", "f", dict(reversed(params.items()))).token
    assert select([*CASES, case], Selection(tokens=(f" {token}",))) == [case]
