from dataclasses import replace

import pytest

from benchgate.environment.noise import noise_sources
from benchgate.records.environment import Environment, Host, Software


def sources(host, *gpus):
    return noise_sources(Environment(host, Software("python", "3.12"), "", gpus=gpus))


def test_a_quiet_or_unreadable_machine_gets_no_advice(host, h100):
    assert sources(host, replace(h100, other_processes=0)) == []
    assert sources(Host("a", "Linux", "6", "x86_64"), h100) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"governor": "powersave"}, 'governor is "powersave"'),
        ({"turbo": True}, "Turbo"),
        ({"logical_cores": 32}, "SMT"),
        ({"virtual": True}, "virtual machine"),
        ({"load": 5.0}, "load average is 5.0"),
        ({"logical_cores": 2, "physical_cores": 2}, "only 2 cores"),
    ],
)
def test_each_source_gets_its_own_advice(host, change, words):
    [advice] = sources(replace(host, **change))
    assert words in advice


def test_a_shared_gpu_is_named(host, h100):
    [advice] = sources(host, replace(h100, index=3, other_processes=2))
    assert "2 other processes are using GPU 3" in advice
