import pytest

from benchgate.harness.installed import ChangedCode
from benchgate.harness.side_code import Code


@pytest.mark.parametrize(
    ("changed", "name", "file", "is_copy"),
    [
        ("a/b/helper.py", "helper", "/site/helper.py", True),
        ("a/b/pkg/__init__.py", "pkg", "/site/pkg/__init__.py", True),
        ("backends/torch.py", "torch", "/site/torch/__init__.py", False),
        ("scripts/random.py", "random", "/lib/random.py", False),
        ("csrc/fast.cpp", "fast", "/site/fast.so", True),
        ("csrc/fast.cpp", "other.fast", "/site/other/fast.so", False),
    ],
)
def test_a_file_that_only_shares_a_name_is_no_copy(tmp_path, changed, name, file, is_copy):
    (tmp_path / changed).parent.mkdir(parents=True)
    (tmp_path / changed).touch()
    code = Code(str(tmp_path), [], changed=[changed])
    assert bool(ChangedCode(code).advice_if_copy(name, file)) is is_copy
