import pytest

from benchgate.environment.host import read_host

CPUS = "sys/devices/system/cpu"
X86 = "model name\t: Xeon  Gold 6338\ncpu MHz\t: 2000.5\nflags\t: fpu hypervisor\n\ncpu MHz\t: 9\n"


@pytest.fixture
def host_with(tmp_path):
    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_host(tmp_path)

    return build


def test_the_first_processor_describes_the_cpu(host_with):
    host = host_with({"proc/cpuinfo": X86, f"{CPUS}/cpu0/cpufreq/scaling_governor": "powersave\n"})
    assert (host.cpu, host.clock_mhz, host.virtual) == ("Xeon Gold 6338", 2000.5, True)
    assert host.governor == "powersave"


@pytest.mark.parametrize(
    ("name", "text", "turbo"),
    [
        ("intel_pstate/no_turbo", "0\n", True),
        ("intel_pstate/no_turbo", "1\n", False),
        ("cpufreq/boost", "1\n", True),
        ("cpufreq/boost", "0\n", False),
    ],
)
def test_turbo_is_read_from_either_driver(host_with, name, text, turbo):
    assert host_with({f"{CPUS}/{name}": text}).turbo is turbo


def test_arm_cores_are_told_apart_by_part_number(host_with):
    host = host_with({"proc/cpuinfo": "CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n"})
    assert (host.cpu, host.virtual) == ("implementer 0x41 part 0xd4f", None)


def test_what_cannot_be_read_is_absent(host_with):
    host = host_with({f"{CPUS}/cpu0/cpufreq/scaling_cur_freq": "<unknown>\n"})
    assert {host.cpu, host.governor, host.turbo, host.virtual, host.clock_mhz} == {None}
