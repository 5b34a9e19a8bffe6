import re
import sys
from pathlib import Path

import pytest

from benchgate.errors import InputError
from benchgate.kinds.command import problems as module
from benchgate.kinds.command.options import Site
from benchgate.kinds.command.problems import expand_problems

CLASS = """
from dataclasses import dataclass, field

@dataclass(unsafe_hash=True)
class Run:
    M: int = 1
    repeats: int = 1
    config: str = field(default="", repr=False)
    group = "g"
    {member}

    def set_output(self, path):
        pass

    def command(self):
        return ["client", self.M]

def all():
    yield from [{problems}]
"""


@pytest.fixture
def expand(tmp_path, monkeypatch):
    for name in ("path", "argv"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))

    def expand(problems, member="", checkout="a", generator="all"):
        root = tmp_path / checkout
        root.mkdir(exist_ok=True)
        (root / "problem_suite.py").write_text(CLASS.format(member=member, problems=problems))
        site = Site("head", {"head": str(root)}, {"head": str(root)}, str(tmp_path), generator)
        return list(expand_problems(root / "problem_suite.py", {}, site))

    yield expand
    sys.modules.pop("benchgate_problem_suite", None)


def test_the_invariant_token_keeps_an_id_but_merges_no_problems(expand):
    member = "run_invariant_token = property(lambda self: self.M)"
    (before,) = expand("Run(2)", member)
    first, second = expand("Run(2, repeats=5), Run(2, repeats=9)", member)
    assert before.id == first.id != second.id


def test_a_problem_that_names_a_file_of_its_checkout_is_the_same_in_every_checkout(expand):
    member = "id = property(lambda self: self.config)"
    (a,), (b,) = (expand("Run(config=__file__)", member, checkout) for checkout in "ab")
    assert (a.id, a.source, a.params) == (b.id, b.source, b.params)


def test_a_wrong_suite_or_problem_says_what_is_needed(expand):
    with pytest.raises(InputError, match="choose from: all"):
        expand("Run()", generator="every")
    with pytest.raises(InputError, match="a problem is a hashable dataclass"):
        expand("{'M': 1}")


def test_an_endless_generator_is_refused_though_it_repeats_one_problem(expand, monkeypatch):
    monkeypatch.setattr(module, "MAX_PROBLEMS", 1000)
    with pytest.raises(InputError, match="more than 1,000 problems"):
        expand("]\n    while True:\n        yield Run()\n    [")


@pytest.mark.parametrize("text", ["../../x", "-rf", "..", "a b'\"{}", "界" * 300], ids=range(5))
def test_a_problems_group_and_id_cannot_lead_out_of_a_folder(expand, tmp_path, text):
    (case,) = expand("Run()", f"id = group = {text!r}")
    (output := Path(case.spec["output"])).touch()
    assert (case.group, output.parent) == (text, tmp_path)
    assert re.fullmatch(r"\w[\w.]*-000000\.yaml", output.name)
    assert re.fullmatch("[0-9a-f]{16}", case.id)


def test_a_path_inside_a_tuple_is_the_same_in_every_checkout_too(expand):
    member = "id = property(lambda self: self.M)"
    (a,), (b,) = (expand("Run((1, __file__))", member, checkout) for checkout in "aé")
    assert (a.id, a.source) == (b.id, b.source)
    assert a.params["M"] == b.params["M"] == [1, "problem_suite.py"]


def test_an_object_that_is_changed_and_yielded_again_is_another_problem(expand):
    member = "def sizes(self):\n        for self.M in (2, 3, 2):\n            yield self"
    cases = expand("]\n    yield from Run().sizes()\n    [", member)
    assert [case.spec["commands"]["head"]["argv"][1] for case in cases] == ["2", "3"]
