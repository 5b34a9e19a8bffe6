import platform

import pytest

MIB = 1 << 20


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it tunes only glibc")
def test_spent_temporaries_do_not_pile_up_in_peak_memory(project):
    project.write(
        "ops.py",
        """
        import torch
        from benchgate import benchmark

        @benchmark
        def add():
            x = torch.ones(4 << 20)
            return lambda: x + x
        """,
    )
    # A round's peak varies by whole tensors with its heap's layout, so take the median of many.
    (case,) = project.run("run", "ops.py", "--rounds", 9, "--json").json["cases"]
    # Two tensors of 16 MiB are alive at once; left alone, glibc would hold nine. The first may
    # begin in free pages that were resident before set-up, which takes off up to about 100 KiB.
    assert 31.5 * MIB <= case["metrics"]["peak_memory"]["value"] < 72 * MIB
