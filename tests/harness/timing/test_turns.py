import itertools
import socket
import threading
import time

import pytest

from benchgate.harness.timing.turns import Baton, PeerGoneError, share_core, take_turns


@pytest.mark.parametrize("count", [2, 3, 8])
def test_the_sides_take_turns_in_the_order_abba(count):
    order = []

    def side(name, end):
        with end:
            take_turns(lambda: order.append(name), count, Baton(end, None), first=name == "A")

    threads = [
        threading.Thread(target=side, args=pair, daemon=True)
        for pair in zip("AB", socket.socketpair(), strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(10)
    assert "".join(order) == ("ABBA" * count)[: 2 * count]
    assert not any(thread.is_alive() for thread in threads)


def test_a_side_whose_rival_died_does_not_wait_for_ever():
    ours, theirs = socket.socketpair()
    theirs.close()
    with ours, pytest.raises(PeerGoneError):
        take_turns(list, 2, Baton(ours, None), first=True)


def test_on_a_shared_core_the_quicker_side_does_not_wait_between_samples():
    ours, theirs = socket.socketpair()
    quick_is_done, calls = threading.Event(), itertools.count(1)

    def quick():
        if next(calls) == 3:
            quick_is_done.set()

    with ours, theirs:
        thread = threading.Thread(
            target=share_core, args=(quick, 3, Baton(theirs, None), 0), daemon=True
        )
        thread.start()
        assert share_core(lambda: quick_is_done.wait(10), 3, Baton(ours, None), 0) == [True] * 3
        thread.join(10)
    assert not thread.is_alive()


def test_a_delayed_side_takes_no_sample_until_its_delay_is_over():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.send(b"..")
        ready = time.monotonic()
        (sampled,) = share_core(time.monotonic, 1, Baton(ours, None), 0.05)
    assert sampled >= ready + 0.05
