"""Real builds of plain C++. Empty files stand in for torch's headers, which take 20 s to read."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from fixtures.kinds import workload_of

from benchgate.authoring import Skipped
from benchgate.harness import cache, imports
from benchgate.kinds.grouped import cases
from benchgate.kinds.grouped.cpp import toolchain
from benchgate.kinds.grouped.cpp.building import Builder
from benchgate.kinds.grouped.cpp.running import CppError, CppLoop
from benchgate.kinds.grouped.cpp.toolchain import CompileError, Toolchain
from benchgate.kinds.grouped.snippet import Snippet


@pytest.fixture
def builds(checkout, tmp_path, monkeypatch):
    """The source of each library that the compiler was given."""
    (tmp_path / "include/torch").mkdir(parents=True)
    for name in ("torch.h", "script.h"):
        (tmp_path / "include/torch" / name).touch()
    monkeypatch.setenv("CXXFLAGS", shlex.join(["-I", str(tmp_path / "include")]))
    monkeypatch.setattr(toolchain, "_LIBRARIES", ("c10",))
    sources, real = [], Toolchain.compile

    def compile(self, source, library):
        sources.append(source)
        return real(self, source, library)

    monkeypatch.setattr(Toolchain, "compile", compile)
    return sources


def load(snippet):
    return CppLoop(Builder().find(snippet), "")


def told(expression, global_setup=""):
    """A snippet that throws a number."""
    return Snippet(f"throw std::runtime_error(std::to_string({expression}));", "", global_setup)


def test_snippets_are_built_together_and_behave_as_written(builds):
    counting = Snippet(
        "int x = ++calls; if (x == 12) throw std::runtime_error(std::to_string(guard.alive));",
        """
        int x = 0, calls = 0;
        struct Guard { int alive = 1; ~Guard() { alive = 0; } } guard;
        """,
    )
    bad_setup = Snippet(";", 'throw std::runtime_error("no setup");')
    odd = Snippet("throw 3;")
    slow = "auto slow = [](double x) { for (int i = 0; i < 999; ++i) x = 1 / x + 1; return x; };"
    setup = f"{slow} double v = 2;"
    unused = [
        Snippet(stmt, setup)
        for stmt in (
            "slow(v);",
            "auto y = slow(v);",
            "double y = v; y = slow(y); // unread",
            "if (v < 0) { v = 2; } else { v = 3; } slow(v);",
            "try { v += 1; } catch (...) {} { v -= 1; } auto y = slow(v);",
        )
    ]
    forms = Snippet(
        """
        std::vector<int> items{1, 2}; std::vector<int>::iterator first = items.begin();
        int* p; int *q = &v; Pair* r; Pair s; auto [a, b] = s; const auto& c = a;
        if (v) nothing(); else v = 1; for (;;) break; do v++; while (0); { v--; }
        std::vector<int>tight; if (v) v = Pair{1, 2}.a; else v = int{1} + 1; do {} while (0);
        CHECK(v); v * v; nothing(); using T = int; T t(3); ';'; "};"; R"(")"; 1'000;
        """,
        """
        int v = 1; auto nothing = [] {}; struct Pair { int a = 0, b = 0; };
        auto CHECK = [](int) {};
        """,
    )
    Builder().build([counting, bad_setup, odd, *unused, forms])

    loop = load(counting)  # It runs once, to see whether it uses a GPU.
    loop.run(4)
    loop.seconds(6)
    with pytest.raises(CppError, match=r"^1$"):
        loop.run(1)
    with pytest.raises(CppError, match="no setup"):
        load(bad_setup)
    with pytest.raises(CppError, match="not a std::exception"):
        load(odd)
    for snippet in unused:
        # A thousand dependent divisions take longer than this on any machine.
        assert load(snippet).seconds(100) > 100 * 200e-9, snippet.stmt
    load(forms)
    assert len(builds) == 1


@pytest.mark.slow
def test_a_snippet_that_does_not_compile_or_link_fails_alone(builds):
    shared = "int missing();"
    good = told(1, shared)
    bad = {
        r"^statement:2:\d+: error: 'typo' was not declared": Snippet("1;\ntypo();", "", shared),
        r"^setup:1:\d+: error: ": Snippet(";", "int x = {1, 2};", shared),
        r"^statement:1:\d+: error: break": Snippet("break;", "", shared),
        r"^.*undefined reference to `missing\(\)'": Snippet("missing();", "", shared),
        r"^.*error: ": Snippet("if (true) {", "", shared),
    }
    Builder().build([*bad.values(), good])
    attempts = len(builds)
    for message, snippet in bad.items():
        with pytest.raises(CompileError, match=message):
            load(snippet)
    with pytest.raises(CppError, match=r"^1$"):
        load(good)
    assert len(builds) == attempts == 4


@pytest.mark.slow
def test_global_setups_and_macros_do_not_collide(builds):
    one, two = (told("value()", f"int value() {{ return {n}; }}") for n in (1, 2))
    macro = Snippet(";", "#define value() 7", one.global_setup)
    broken = [told(n, "nonsense;") for n in range(3)]
    Builder().build([macro, one, two, *broken])
    for snippet, message in ((one, "1"), (two, "2")):
        with pytest.raises(CppError, match=f"^{message}$"):
            load(snippet)
    for snippet in broken:
        with pytest.raises(CompileError, match=r"^global setup:1:1: error"):
            load(snippet)
    assert len(builds) == 5


def test_each_side_is_built_with_its_own_headers_and_then_cached(builds, tmp_path, monkeypatch):
    snippet = told("VALUE", '#include "my kernel.h"')
    for side, value in (("base", 1), ("head", 2), ("base", 1)):
        (tmp_path / side).mkdir(exist_ok=True)
        (tmp_path / side / "my kernel.h").write_text(f"#define VALUE {value}\n")
        monkeypatch.chdir(tmp_path / side)
        Builder().build([snippet])
        with pytest.raises(CppError, match=f"^{value}$"):
            load(snippet)
    assert len(builds) == 2

    # It has now also read head's header, as an include by an absolute path would.
    base = imports.Code(str(tmp_path / "base"), [], foreign=[str(tmp_path / "head")])
    with pytest.raises(imports.WrongCopyError, match=r"my kernel\.h"):
        imports.check_origins(base)


@pytest.mark.slow
def test_a_counted_snippet_is_built_with_the_same_neighbours_whatever_is_selected(builds, expand):
    first, second, _ = expand(
        """{
            "a": GroupedStmts(None, "111;"),
            "b": GroupedStmts(None, "222;"),
            "c": GroupedStmts(None, "333;", GroupedSetup(global_setup="int apart;")),
        }""",
        metrics=("instructions",),
    )
    (stranger,) = expand('{"d": GroupedStmts(None, "111;")}', metrics=("instructions",))
    for selection in ([second], [second, first], [stranger, first], [first]):
        cases.prebuild(selection)
        workload_of(cases, selection[0])
    assert [re.findall(r"^(\d{3}),", source, re.MULTILINE) for source in builds] == [
        ["111", "222"],
        ["111"],
    ]


def test_libraries_that_no_run_has_used_for_a_week_are_dropped(builds):
    abandoned, in_use = Snippet("111;"), Snippet("222;")
    dropped, kept = (Path(Builder().find(snippet).library) for snippet in (abandoned, in_use))
    for file in kept.parent.iterdir():
        os.utime(file, (0, 0))
    Builder().build([in_use])
    cache.prune(kept.parent)
    assert not dropped.exists()
    assert sorted(file.suffix for file in kept.parent.iterdir()) == [".json", ".so"]
    load(in_use)
    assert len(builds) == 2


def test_a_failure_is_tried_again_by_the_next_run(builds, checkout):
    snippet = Snippet(";", "", '#include "late.h"')
    with pytest.raises(CompileError, match=r"late\.h: No such file"):
        load(snippet)
    (checkout / "late.h").touch()
    Builder().build([snippet])
    load(snippet)


def test_the_cache_tells_compilers_flags_and_builds_of_torch_apart(checkout, monkeypatch):
    library = checkout / "torch/lib/libc10.so"
    library.parent.mkdir(parents=True)
    library.touch()
    compiler = checkout / "compiler"

    def upgrade_compiler(version):
        compiler.write_text(f"#!/bin/sh\necho {version}\n")
        compiler.chmod(0o755)
        monkeypatch.setenv("CXX", shlex.quote(str(compiler)))

    identities = [Toolchain().identity]
    for change in (
        lambda: monkeypatch.setattr(torch._C, "__file__", str(checkout / "torch/_C.so")),
        lambda: os.utime(library, (1, 1)),
        lambda: monkeypatch.setenv("CXXFLAGS", "-O3"),
        lambda: monkeypatch.setenv("CPLUS_INCLUDE_PATH", "other"),
        lambda: upgrade_compiler(1),
        lambda: upgrade_compiler(2),
    ):
        change()
        identities.append(Toolchain().identity)
    assert len(set(identities)) == 7
    assert Toolchain().identity == identities[-1]
    assert str(library) in Toolchain().libraries


def test_listing_compiles_nothing_and_prebuilding_only_what_it_is_given(builds, expand):
    first, second = expand('{"a": GroupedStmts(None, "111;"), "b": GroupedStmts(None, "222;")}')
    assert not builds
    cases.prebuild([first])
    workload_of(cases, first)
    assert [("111" in source, "222," in source) for source in builds] == [(True, False)]
    assert second.prebuild


@pytest.mark.parametrize("named", ["", "no-such-compiler"])
def test_without_a_compiler_only_cpp_is_skipped(expand, monkeypatch, named):
    python, cpp = expand('{"a": GroupedStmts("1", "1;")}')
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CXX", named)
    assert not shutil.which("g++")
    cases.prebuild([cpp])
    workload_of(cases, python)
    with pytest.raises(Skipped, match=r"needs a C\+\+ compiler"):
        workload_of(cases, cpp)
