import subprocess
import sys

SCRIPT = """
from torch._inductor import config, cpu_vec_isa
from benchgate.harness.serving import preloading
from benchgate.harness.side_code import Code

def probe():
    return [name for name in preloading.loaded(Code("/", [])) if name.endswith("cpu_probe")]

assert not probe()
expected = cpu_vec_isa.valid_vec_isa_list()
preloading.preload(probe())
assert "benchgate.harness.serving.cpu_probe" in __import__("sys").modules

cpu_vec_isa.VecISA._probe_load = None
assert not cpu_vec_isa.valid_vec_isa_list.cache_info().currsize
assert cpu_vec_isa.valid_vec_isa_list() == expected
"""


def test_the_probe_is_preloaded_only_for_a_case_that_ran_it_and_is_not_run_again():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
