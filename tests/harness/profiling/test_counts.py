import pytest
import torch

from benchgate import timed
from benchgate.harness.profiling import dynamo
from benchgate.harness.profiling.counts import count_calls

X = torch.ones(4, 8)


def counted(call, name):
    call()
    first, second = count_calls(call, 2)
    assert first == second
    return first[name]


def test_operators_and_bytes_agree_with_torchs_profiler():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16)

    def step():
        layer.zero_grad()
        layer(X).sum().backward()

    def outermost(event):
        while event := event.cpu_parent:
            if event.name.startswith("aten::"):
                return False
        return True

    step()
    with torch.autograd.profiler.profile(use_kineto=True, profile_memory=True) as theirs:
        step()
    operators = [e for e in theirs.function_events if e.name.startswith("aten::") and outermost(e)]
    sizes = [e.nbytes() for e in theirs.kineto_results.events() if e.name() == "[memory]"]
    assert counted(step, "operator_calls") == len(operators) > 50
    assert counted(step, "allocated_bytes") == sum(size for size in sizes if size > 0)


@pytest.mark.parametrize(
    ("call", "syncs"),
    [
        (lambda: X.sum().item(), 1),
        (lambda: bool(X.any()), 1),
        (lambda: X.cpu(), 1),
        (lambda: X.tolist(), 1),
        (lambda: X.nonzero(), 1),
        (lambda: X[X > 0], 1),
        (lambda: torch.where(X > 0), 1),
        (lambda: (X.unique(), torch.equal(X, X)), 2),
        (lambda: torch.where(X > 0, X, 0).clamp(0, 1).to(torch.float64).to("cpu"), 0),
    ],
)
def test_what_would_wait_for_a_gpu_is_counted_on_a_cpu(call, syncs):
    assert counted(call, "host_syncs") == syncs


def test_labels_dispatch_and_an_optimizers_step_count_add_nothing():
    class Subclass(torch.Tensor): ...

    def labelled():
        with torch.autograd.profiler.record_function("Encoder::forward"):
            X.neg()

    (weight := torch.ones(2, requires_grad=True)).grad = torch.ones(2)
    assert counted(labelled, "operator_calls") == 1
    assert counted(lambda: X.as_subclass(Subclass).cpu(), "host_syncs") == 1
    assert counted(torch.optim.Adam([weight]).step, "host_syncs") == 0


def test_a_break_that_leaves_a_whole_function_eager_is_counted_until_it_is_forgotten():
    @torch.compile(backend="eager")
    def looping(x):
        for _ in range(3):
            if x.sum() > 0:
                x = x * 2
        return x

    dynamo.forget_so_far()
    looping(X)
    assert dynamo.counts()["graph_breaks"] == 1
    assert [frames[0][1] for frames, _ in dynamo.graph_breaks()] == ["looping"]
    dynamo.forget_so_far()
    assert (dynamo.counts()["graph_breaks"], [*dynamo.graph_breaks()]) == (0, [])


def test_the_untimed_step_is_not_counted():
    call = timed(torch.neg, before=lambda: X.repeat(1, 1).cpu())
    assert [counted(call, name) for name in ("operator_calls", "allocated_bytes")] == [1, 128]
    assert counted(call, "host_syncs") == 0


def test_a_call_with_its_own_profiler_is_refused():
    def call():
        with torch.autograd.profiler.profile(use_kineto=True):
            X.neg()

    with pytest.raises(RuntimeError):
        count_calls(call, 2)


@pytest.mark.slow
def test_breaks_and_recompiles_agree_with_dynamo_and_the_limit_is_noticed():
    dynamo.forget_so_far()

    def function(x, text):
        x = x + 1
        if x.sum() > 0:
            x = x * 2
        return x * len(text)

    expected = torch._dynamo.explain(function)(X, "").graph_break_count
    torch.compiler.reset()
    dynamo.forget_so_far()
    compiled, texts = torch.compile(function, backend="eager"), iter("a" * n for n in range(99))
    for text in "a", "bb", "ccc":
        compiled(X, text)
    assert dynamo.counts() == {"graph_breaks": expected, "recompiles": 2}
    assert [reason for _, reason in dynamo.graph_breaks()] == ["Data-dependent branching"]
    assert not dynamo.hit_recompile_limit()
    dynamo.settle(lambda: compiled(X, next(texts)))
    assert dynamo.hit_recompile_limit()
