import pytest
import torch


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """As in a case's process. Beside a busy neighbour, a second thread only spins."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def _ir(*steps, inputs="%x : Float(32, 32), %y : Float(32, 32)", returns=None):
    """Step ``i`` defines ``%i``, unless it is a whole line."""
    lines = [
        step if step.startswith("%") else f"%{index} : Tensor = aten::{step}"
        for index, step in enumerate(steps)
    ]
    one = "%one : int = prim::Constant[value=1]()"
    end = f"return ({returns or f'%{len(steps) - 1}'})"
    return "\n  ".join([f"graph({inputs}):", one, *lines, end]) + "\n"


@pytest.fixture(scope="session")
def ir():
    return _ir
