import json

from benchgate.records.case import Case, digest
from benchgate.records.reasons import Reason, code_of


def test_the_digest_that_ids_are_made_of_never_changes():
    assert digest("gemm", ["é", 1]) == "011a661f9d7266a0"


def test_a_case_is_the_same_after_crossing_to_another_process():
    case = Case("k", "g", "n", {"shape": [1, 2]}, requires=("gpu",), counted=("instructions",))
    assert Case.from_json(json.loads(json.dumps(vars(case)))) == case


def test_lacking_a_gpu_has_its_own_code_whatever_else_is_missing():
    def lacks(*labels):
        reason = Case("k", "g", "n", requires=labels).lacks(["cpu"])
        return code_of(reason), reason

    assert lacks("cpu") == (None, None)
    assert lacks("avx512") == (Reason.NEEDS_LABELS, "needs avx512; this machine has: cpu")
    assert lacks("a100", "gpu") == (Reason.NEEDS_GPU, "needs a GPU and a100; this machine has: cpu")
