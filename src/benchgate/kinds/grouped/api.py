"""What a file of definitions imports as ``core.api``."""

import enum
import re
from dataclasses import dataclass, fields

from torch.utils.benchmark.utils.timer import Language

from benchgate.kinds.grouped.parsing import (
    Block,
    DefinitionError,
    Label,
    Signature,
    dedented,
    pair_lines,
)
from benchgate.plugins import check_threads

Threads = int | tuple[int, ...]


def _code(text: str | None) -> str | None:
    if not isinstance(text, str | None):
        raise DefinitionError(f"code must be a string, not a {type(text).__name__}")
    return dedented(text) if text and text.strip() else None


class RuntimeMode(enum.Enum):
    EAGER = "Eager"
    JIT = "TorchScript"
    COMPILE = "torch.compile"
    EXPLICIT = ""


class AutogradMode(enum.Enum):
    FORWARD = "Forward"
    FORWARD_BACKWARD = "Forward + Backward"
    EXPLICIT = ""


@dataclass(frozen=True)
class AutoLabels:
    """What tells one definition's cases apart, other than threads."""

    runtime: RuntimeMode
    autograd: AutogradMode
    language: Language

    @property
    def as_dict(self) -> dict[str, str]:
        return {
            "runtime": self.runtime.value,
            "autograd": self.autograd.value,
            "language": "C++" if self.language is Language.CPP else "Python",
        }


@dataclass(frozen=True)
class TimerArgs:
    """One case with its code written out, which is not varied by language or runtime."""

    stmt: str
    setup: str = "pass"
    global_setup: str = ""
    num_threads: int = 1
    language: Language = Language.PYTHON

    def __post_init__(self) -> None:
        check_threads(self.num_threads, "num_threads")
        if not isinstance(self.language, Language):
            raise DefinitionError(
                f"language must be Language.PYTHON or Language.CPP, not {self.language!r}"
            )
        if not _code(self.stmt):
            raise DefinitionError("TimerArgs needs a statement")
        _, global_setup = _code(self.setup), _code(self.global_setup)
        if self.language is Language.PYTHON and global_setup:
            raise DefinitionError("only C++ has a global setup; move this one into setup")


@dataclass(frozen=True)
class GroupedSetup:
    py_setup: str = ""
    cpp_setup: str = ""
    global_setup: str = ""
    """C++ that comes before any function, such as includes."""

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _code(getattr(self, field.name)) or "")


_NO_SETUP = GroupedSetup()


@dataclass(frozen=True)
class GroupedBenchmark:
    """One piece of work, to be measured in each language, runtime, direction and thread count."""

    py_fwd_stmt: str | None
    cpp_fwd_stmt: str | None
    py_model_setup: str | None
    cpp_model_setup: str | None
    setup: GroupedSetup
    signature: Signature | None
    torchscript: bool
    autograd: bool
    num_threads: tuple[int, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.setup, GroupedSetup):
            advice = "pass its .value" if isinstance(self.setup, enum.Enum) else "wrap it in one"
            raise DefinitionError(f"setup must be a GroupedSetup, not {self.setup!r}; {advice}")
        if not (self.py_fwd_stmt or self.cpp_fwd_stmt):
            raise DefinitionError("a definition needs a statement or a model, in Python or in C++")
        if (self.torchscript or self.autograd) and not self.signature:
            raise DefinitionError('torchscript and autograd need a signature, such as "f(x) -> y"')
        if self.autograd and self.signature and not self.signature.result:
            raise DefinitionError("autograd needs a result to call backward on, not None")
        if self.torchscript and not self.py_fwd_stmt:
            raise DefinitionError("torchscript needs Python code to script")

    @classmethod
    def init_from_stmts(
        cls,
        py_stmt: str | None = None,
        cpp_stmt: str | None = None,
        setup: GroupedSetup = _NO_SETUP,
        signature: str | None = None,
        torchscript: bool = False,
        autograd: bool = False,
        num_threads: Threads = 1,
    ) -> "GroupedBenchmark":
        """Measure statements as they are written."""
        return cls(
            py_fwd_stmt=_code(py_stmt),
            cpp_fwd_stmt=_code(cpp_stmt),
            py_model_setup=None,
            cpp_model_setup=None,
            setup=setup,
            signature=None if signature is None else Signature.parse(signature),
            torchscript=torchscript,
            autograd=autograd,
            num_threads=_thread_counts(num_threads),
        )

    @classmethod
    def init_from_model(
        cls,
        py_model_setup: str | None = None,
        cpp_model_setup: str | None = None,
        setup: GroupedSetup = _NO_SETUP,
        signature: str | None = None,
        torchscript: bool = False,
        autograd: bool = False,
        num_threads: Threads = 1,
    ) -> "GroupedBenchmark":
        """Measure a call of ``model``, which each language's model setup defines."""
        if signature is None:
            raise DefinitionError('a model needs a signature, such as "f(x) -> y"')
        parsed = Signature.parse(signature)
        python, cpp = _code(py_model_setup), _code(cpp_model_setup)
        for name, code in (("py_model_setup", python), ("cpp_model_setup", cpp)):
            if code and not re.search(r"\bmodel\b", code):
                raise DefinitionError(f'{name} must define a variable called "model"')
        return cls(
            py_fwd_stmt=python and parsed.python_call("model"),
            cpp_fwd_stmt=cpp and parsed.cpp_call("model->forward", parsed.arguments),
            py_model_setup=python,
            cpp_model_setup=cpp,
            setup=setup,
            signature=parsed,
            torchscript=torchscript,
            autograd=autograd,
            num_threads=_thread_counts(num_threads),
        )

    @classmethod
    def init_from_variants(
        cls, py_block: str = "", cpp_block: str = "", num_threads: Threads = 1
    ) -> dict[Label, "GroupedBenchmark"]:
        """Make a definition of each line, all with the same setup."""
        python = Block.parse(_code(py_block) or "", "#")
        cpp = Block.parse(_code(cpp_block) or "", "//")
        if python.global_setup.strip():
            raise DefinitionError('only C++ has a global setup; move this one under "# @Setup"')
        setup = GroupedSetup(python.setup, cpp.setup, cpp.global_setup)
        return {
            label: cls.init_from_stmts(left, right, setup, num_threads=num_threads)
            for label, left, right in pair_lines(python, cpp)
        }


GroupedStmts = GroupedBenchmark.init_from_stmts
GroupedModules = GroupedBenchmark.init_from_model
GroupedVariants = GroupedBenchmark.init_from_variants


def _thread_counts(given: Threads) -> tuple[int, ...]:
    counts = tuple(given) if isinstance(given, tuple | list) else (given,)
    for count in counts or [given]:
        check_threads(count, "num_threads")
    return tuple(dict.fromkeys(counts))
