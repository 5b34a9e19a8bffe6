import itertools

import pytest

from benchgate.errors import InputError
from benchgate.harness.timing.outputs import refuse_lazy


@pytest.mark.parametrize(
    "lazy", [map(abs, [1]), filter(None, [1]), itertools.starmap(pow, []), (n for n in [1])]
)
def test_work_that_waits_to_be_consumed_is_refused_until_it_is(lazy):
    with pytest.raises(InputError, match=f"a {type(lazy).__name__} object, whose work never ran"):
        refuse_lazy(lazy)
    refuse_lazy(list(lazy))
