"""The real commands still accept what earlier releases did, and give the same fields and ids."""

import pytest
from release import interface


@pytest.fixture(scope="module")
def json_outputs(tmp_path_factory):
    return interface.json_outputs(tmp_path_factory.mktemp("json"))


def keeps_its_type(path, released, now):
    """Return whether the field has its type. Any field may be null, and a list of text empty."""
    # Both depend on the machine: an interval may have no end, and a case no warnings.
    if path not in now:
        return path.endswith("[]") and released == "string"
    allowed = {"null", *released.replace("number", "number or integer").split(" or ")}
    return released == "null" or allowed.issuperset(now[path].split(" or "))


@pytest.mark.parametrize("command", ["list", "run", "pr", "compare", "doctor", "history", "bisect"])
@pytest.mark.slow
def test_json_keeps_its_fields_and_their_types(json_outputs, command):
    interface.check("json", interface.json_fields([json_outputs[command]]), command, keeps_its_type)


@pytest.mark.parametrize("suite", interface.SUITES)
@pytest.mark.slow
def test_a_suite_still_loads_and_its_cases_keep_their_ids_and_tokens(tmp_path, suite):
    interface.check("cases", interface.cases(tmp_path, suite), suite)


@pytest.mark.slow
def test_deploy_reads_every_setting_and_registers_the_same_deployments(tmp_path):
    interface.check("deployments", interface.deployments(tmp_path))
