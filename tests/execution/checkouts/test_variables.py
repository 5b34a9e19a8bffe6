from pathlib import Path

import pytest

from benchgate.execution.checkouts.variables import (
    benchmark_variables,
    kernel_variables,
    may_be_logged,
)
from benchgate.records.suite import Suite


def variables(**settings):
    return benchmark_variables(Suite("suite", Path("suite.yaml"), (), **settings))


@pytest.mark.parametrize(
    "name",
    [
        "CUDA_VISIBLE_DEVICES",
        "HIP_PATH",
        "CXX",
        "TORCH_LOGS",
        "HF_HUB_OFFLINE",
        "NVTE_FUSED_ATTN",
        "MAX_JOBS",
    ],
)
def test_what_compilers_gpus_and_model_hubs_need_is_inherited(monkeypatch, name):
    monkeypatch.setenv(name, "value")
    assert variables()[name] == "value"


def test_anything_else_passes_only_if_the_suite_asks(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    assert "TOKENIZERS_PARALLELISM" not in variables()
    assert variables(pass_env=("TOKENIZERS_*",))["TOKENIZERS_PARALLELISM"] == "false"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", "x"),
        ("PREFECT_API_KEY", "x"),
        ("MINE_APIKEY", "x"),
        ("HF_TOKEN", "x"),
        ("HTTPS_PROXY", "me:word@proxy.invalid:3128"),
        ("TORCH_password", "x"),
        ("MINE_INDEX", "https://me:word@example.invalid/simple"),
    ],
)
def test_a_credential_never_passes(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert name not in variables(pass_env=(name,))


def test_nothing_about_the_scribe_endpoint_passes(monkeypatch, scribe_endpoint):
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    assert not variables(pass_env=("SCRIBE_*",)).keys() & scribe_endpoint.environ.keys()


def test_the_suites_values_win(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert variables(env={"OMP_NUM_THREADS": "2"})["OMP_NUM_THREADS"] == "2"


@pytest.mark.parametrize(("value", "passes"), [("128", True), ("ghp_abc,ghp_def", False)])
def test_a_number_of_tokens_is_no_secret(monkeypatch, value, passes):
    monkeypatch.setenv("MAX_NEW_TOKENS", value)
    assert ("MAX_NEW_TOKENS" in variables(pass_env=("MAX_*",))) == passes


@pytest.mark.parametrize(
    ("name", "value", "logged"),
    [
        ("OMP_NUM_THREADS", "2", True),
        ("PATH", "/bin", True),
        ("DB_PASS", "x", False),
        ("GITHUB_PAT", "x", False),
        ("TORCH_DSN", "host=db password=x", False),
        ("HF_ENDPOINT", "https://me:word@example.invalid", False),
        ("ANYTHING", "x", False),
    ],
)
def test_only_a_known_setting_has_its_value_logged(name, value, logged):
    assert may_be_logged(name, value) == logged


def test_what_chooses_kernels_is_recorded_unless_it_may_be_secret(monkeypatch):
    for name in ("CUDA_LAUNCH_BLOCKING", "VLLM_API_KEY", "VLLM_DB_PASS"):
        monkeypatch.setenv(name, "1")
    found = kernel_variables(Suite("suite", Path("suite.yaml"), ()))
    assert [name for name in found if "VLLM" in name or "CUDA" in name] == ["CUDA_LAUNCH_BLOCKING"]
