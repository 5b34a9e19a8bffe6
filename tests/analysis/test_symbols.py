import pytest

from benchgate.analysis.exact import short_name


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_PyEval_EvalFrameDefault", "_PyEval_EvalFrameDefault"),
        ("(unnamed in libm.so.6)", "(unnamed in libm.so.6)"),
        ("at::Tensor::size(long) const [clone .isra.0]", "at::Tensor::size"),
        (
            "void c10::function_ref<void (char**, long)>::callback_fn<at::Loop<at::(anonymous "
            "namespace)::copy_kernel(at::Iter&)::{lambda()#3}::operator()() const::"
            "{lambda(float)#1}> >(long, char**, long)",
            "at::Loop<at::copy_kernel>",
        ),
    ],
)
def test_a_name_keeps_what_tells_the_reader_which_code_it_is(symbol, name):
    assert short_name(symbol) == name
