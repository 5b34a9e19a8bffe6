"""What on a machine adds noise to measurements, and what to do about it."""

from benchgate.records.environment import Environment

_FEW_CORES = 4
# A load average up to the larger of these is quiet. benchgate's own start-up adds up to 1.
_QUIET_LOAD = 1.0
_QUIET_LOAD_PER_CORE = 0.1


def noise_sources(environment: Environment) -> list[str]:
    """Return advice for each source of noise found. What could not be read is not mentioned."""
    host, found = environment.host, []
    if host.governor not in (None, "performance"):
        found.append(
            f'The CPU governor is "{host.governor}", so the clock follows the load. '
            "Set it with `sudo cpupower frequency-set --governor performance`."
        )
    if host.turbo:
        found.append(
            "Turbo is on, so the clock depends on temperature and on the other cores. Under "
            "/sys/devices/system/cpu, write 1 to intel_pstate/no_turbo or 0 to cpufreq/boost."
        )
    if host.logical_cores and host.physical_cores and host.logical_cores > host.physical_cores:
        found.append(
            "SMT is on, so a benchmark can share its core with other work. "
            "Write off to /sys/devices/system/cpu/smt/control."
        )
    if host.virtual:
        found.append(
            "This is a virtual machine, so other guests can slow it unseen. Compare commits with "
            "`benchgate pr`, which interleaves them, and keep history on dedicated hardware."
        )
    quiet = max(_QUIET_LOAD, _QUIET_LOAD_PER_CORE * (host.logical_cores or 0))
    if host.load is not None and host.load > quiet:
        found.append(
            f"The load average is {host.load:.1f}, so other work competes for cores and caches. "
            "Stop it, or wait for it to finish."
        )
    if host.logical_cores and host.logical_cores < _FEW_CORES:
        cores = (
            "is only 1 core" if host.logical_cores == 1 else f"are only {host.logical_cores} cores"
        )
        found.append(
            f"There {cores}, so the system's own work interrupts benchmarks. "
            f"Keep cases to one thread, or use a machine with {_FEW_CORES} or more."
        )
    for gpu in environment.gpus:
        if gpu.other_processes:
            users = "process is" if gpu.other_processes == 1 else "processes are"
            variable = "CUDA_VISIBLE_DEVICES" if gpu.vendor == "nvidia" else "HIP_VISIBLE_DEVICES"
            found.append(
                f"{gpu.other_processes} other {users} using GPU {gpu.index} ({gpu.model}). "
                f"Wait until it is free, or choose an idle GPU with {variable}."
            )
    return found
