"""The environment variables that user code gets: what it needs, and no credentials."""

import fnmatch
import os
import re
from collections.abc import Iterable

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
    # CUDA and ROCm.
    *("CUDA*", "CUBLAS*", "CUDNN_*", "NVIDIA_*", "NCCL_*"),
    *("ROCM_*", "ROCR_*", "ROCBLAS_*", "HIP*", "HSA_*", "MIOPEN_*", "GPU_DEVICE_ORDINAL"),
    # What scribe entries are filled from.
    *("SHA1", "JOB_NAME", "GITHUB_SHA", "GITHUB_JOB", "GITHUB_REF", "GITHUB_REF_PROTECTED"),
    *("GITHUB_RUN_*", "GITHUB_TRIGGERING_ACTOR"),
)
_SECRET = re.compile(r"TOKEN(?!I)|SECRET|PASSW|CREDENTIAL|AUTH|_KEY|KEY$|^AWS_|^SCRIBE_", re.I)
_URL_WITH_PASSWORD = re.compile(r"(://|^[^/\s:]+:)[^/\s]*@")


def benchmark_variables(suite: Suite) -> dict[str, str]:
    """Return the environment for benchmarks and builds. No secret is inherited, even on request."""
    allowed = os.environ.get(ALLOWED_VARIABLE, "*").split()
    inherited = {
        name: value
        for name, value in os.environ.items()
        if (
            _matches(name, _INHERITED)
            or (_matches(name, suite.pass_env) and _matches(name, allowed))
        )
        and not _SECRET.search(name)
        and not _URL_WITH_PASSWORD.search(value)
    }
    # Have torch number the GPUs as the record of the environment does.
    return inherited | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} | suite.env


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
