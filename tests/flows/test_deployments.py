import pytest
from prefect.exceptions import ParameterTypeError

from benchgate.flows.deployments import adhoc


def read(**parameters):
    return adhoc.validate_parameters(parameters)


def test_what_the_command_line_read_as_json_is_the_text_that_was_typed():
    given = read(ref=1234567, filter="""--it's "[b]" ../$(x)""", labels=["cuda", "h100"])
    assert given == {
        "suite": "",
        "ref": "1234567",
        "filter": """--it's "[b]" ../$(x)""",
        "labels": "cuda h100",
    }


@pytest.mark.parametrize("value", [12e45, True, None, [1, 2], {"n": 1}])
def test_a_value_whose_spelling_is_lost_is_refused(value):
    with pytest.raises(ParameterTypeError, match="quote it"):
        read(filter=value)
