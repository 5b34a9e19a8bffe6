"""The environment variables that user code gets. Secrets are withheld unless handed over."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchgate.execution.workspace.secrets import VARIABLE, handed_secrets
from benchgate.records.suite import Suite

ALLOWED_VARIABLE = "BENCHGATE_AGENT_PASS_ENV"
"""The variable in which an agent limits what a suite, perhaps a stranger's, may inherit."""

_INHERITED = (
    # The system and Python.
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_CACHE_HOME"),
    *("CONDA_PREFIX", "PYTHONPATH", "PYTHONPYCACHEPREFIX", "BENCHGATE_COUNTER"),
    # Fetching a model's weights.
    *("HF_*", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    # Compilers and loaders.
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH"),
    *("CMAKE_*", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "MALLOC_*"),
    "GLIBC_TUNABLES",
    # Torch and its libraries.
    *("TORCH*", "PYTORCH_*", "ATEN_*", "TRITON_*", "OMP_*", "GOMP_*", "KMP_*"),
    *("MKL_*", "OPENBLAS_*", "ONEDNN_*", "DNNL_*"),
    # CUDA, ROCm, and libraries of kernels.
    *("CUTLASS_*", "CUTE_DSL_*", "NVTE_*", "FLASH_ATTENTION_*", "FLASHINFER_*", "VLLM_*"),
    *("NVCC_*", "AMD_*", "RCCL_*", "TENSILE_*", "GLOO_*", "MAX_JOBS"),
    *("CUDA*", "CUBLAS*", "CUDNN_*", "NVIDIA_*", "NCCL_*"),
    *("ROCM_*", "ROCR_*", "ROCBLAS_*", "HIP*", "HSA_*", "MIOPEN_*", "GPU_DEVICE_ORDINAL"),
    # What scribe entries are filled from.
    *("SHA1", "JOB_NAME", "GITHUB_SHA", "GITHUB_JOB", "GITHUB_REF", "GITHUB_REF_PROTECTED"),
    *("GITHUB_RUN_*", "GITHUB_TRIGGERING_ACTOR"),
)
_CHOOSING_KERNELS = (
    *("CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "NVIDIA_TF32_OVERRIDE", "CUBLAS*", "CUDNN_*"),
    *("CUTLASS_*", "CUTE_DSL_*", "NVTE_*", "FLASH*", "VLLM_*", "NCCL_*", "RCCL_*", "TENSILE_*"),
    *("AMD_*", "ROCBLAS_*", "HIPBLAS*", "HSA_*", "MIOPEN_*", "TORCH*", "PYTORCH_*", "TRITON_*"),
    *("ATEN_*", "OMP_*", "MKL_*", "ONEDNN_*"),
)
_OF_THE_SHELL = (
    *("CI", "TERM*", "SHELL", "PWD", "COLUMNS", "LINES", "DISPLAY", "*COLOR*", "VIRTUAL_ENV"),
    *("PYTHON*", "PYTEST_*", "GITHUB_*", "BENCHGATE_*"),
)
"""Variables that libraries often read but that change no timing, so withholding them is fine."""
_READ = re.compile(r"""(?:environ(?:\.get)?[\[(]|getenv\()\s*["'](\w+)""")
_SECRET = re.compile(r"TOKEN(?!I)|SECRET|PASSW|CREDENTIAL|AUTH|_KEY|KEY$|^AWS_|^SCRIBE_", re.I)
_URL_WITH_PASSWORD = re.compile(r"(://|^[^/\s:]+:)[^/\s]*@")
_COUNT = re.compile(r"\w*TOKENS\w*=\d{1,7}", re.I)
"""A setting such as MAX_NEW_TOKENS=128, which only looks like a secret."""
_PERHAPS_SECRET = re.compile(r"PASS|PWD|(^|_)(PAT|DSN)(_|$)", re.I)


def benchmark_variables(suite: Suite) -> dict[str, str]:
    """Return the environment for benchmarks and builds.

    A suite, which may be a stranger's, cannot ask for a secret. Only its user can hand one over.
    """
    allowed = os.environ.get(ALLOWED_VARIABLE, "*").split()
    inherited = {
        name: value
        for name, value in os.environ.items()
        if (
            _matches(name, _INHERITED)
            or (_matches(name, suite.pass_env) and _matches(name, allowed))
        )
        and not _looks_secret(name, value)
    }
    # Have torch number the GPUs as the record of the environment does.
    return inherited | handed_secrets() | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} | suite.env


def kernel_variables(suite: Suite) -> dict[str, str]:
    """Return those of the benchmarks' variables that are recorded with their results."""
    return {
        name: value
        for name, value in sorted(benchmark_variables(suite).items())
        if _matches(name, _CHOOSING_KERNELS) and may_be_logged(name, value)
    }


def withheld_warnings(suite: Suite) -> Iterator[str]:
    """Yield a warning for each variable that ``pass_env`` names in full, and does not get."""
    for name in suite.pass_env:
        is_withheld = name in os.environ and name not in handed_secrets()
        if is_withheld and _looks_secret(name, os.environ[name]):
            yield f"{name} looks like a secret and was withheld; to pass it, list it in {VARIABLE}."


def read_but_withheld(suite: Suite, files: Iterable[str]) -> list[str]:
    """Return the variables that are set here, that these modules read, and that they do not get."""
    read = set()
    for file in (Path(file) for file in files if file.endswith(".py")):
        with contextlib.suppress(OSError):
            read |= {*_READ.findall(file.read_text(errors="replace"))}
    withheld = read & os.environ.keys() - benchmark_variables(suite).keys()
    return sorted(
        name
        for name in withheld
        if not _matches(name, _OF_THE_SHELL) and not _looks_secret(name, os.environ[name])
    )


def may_be_logged(name: str, value: str, harmless: Iterable[str] = ()) -> bool:
    """Return whether a variable is a known setting, or matches ``harmless``, and is no secret."""
    doubtful = name in handed_secrets() or _PERHAPS_SECRET.search(name)
    return _matches(name, (*_INHERITED, *harmless)) and not (doubtful or _looks_secret(name, value))


def _looks_secret(name: str, value: str) -> bool:
    by_name = _SECRET.search(name) and not _COUNT.fullmatch(f"{name}={value}")
    return bool(by_name or _URL_WITH_PASSWORD.search(value))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
