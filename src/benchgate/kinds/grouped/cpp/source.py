"""The text of a library of snippets, and whose fault each of the compiler's errors is."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from benchgate.kinds.grouped.cpp.statements import keep_values
from benchgate.kinds.grouped.snippet import MODEL_PATH, Snippet

# The statement is a lambda, so that it has its own scope and cannot break out of our loop. The
# exported function is a second one because GCC 12 miscompiles a coroutine with C linkage.
_FUNCTION = """
#line 1 "{key}/benchgate"
static benchgate::Setup {symbol}_setup(benchgate::Loop* benchgate_loop, const char* {model_path}) {{
#line 1 "{key}/setup"
{setup}
  auto benchgate_statement = [&]() __attribute__((always_inline)) {{
#line 1 "{key}/statement"
{stmt}
  }};
#line 1 "{key}/benchgate"
  *benchgate_loop = {{benchgate::repeat<decltype(benchgate_statement)>, &benchgate_statement}};
  co_await std::suspend_always{{}};
}}
extern "C" const char* {symbol}(benchgate::Loop* loop, const char* model_path) {{
  {symbol}_setup(loop, model_path);
  return loop->repeat ? nullptr : benchgate::failure.c_str();
}}
"""
_ERROR = re.compile(r"\berror\b:|undefined reference")


def symbol(key: str) -> str:
    return f"benchgate_{key}"


def library_source(global_setup: str, snippets: Mapping[str, Snippet]) -> str:
    header = Path(__file__).with_name("snippets.h").read_text()
    functions = (
        _FUNCTION.format(
            key=key,
            symbol=symbol(key),
            model_path=MODEL_PATH,
            setup=snippet.setup,
            stmt=keep_values(snippet.stmt),
        )
        for key, snippet in snippets.items()
    )
    return "\n".join([header, '#line 1 "global setup"', global_setup, *functions])


def blame(output: str, keys: Collection[str]) -> dict[str, str]:
    """Split the compiler's or linker's output by the snippet that each part names."""
    said, current = defaultdict(list), None
    for line in output.splitlines():
        current = next((key for key in keys if key in line), current)
        if current:
            said[current].append(line)
        elif _ERROR.search(line):
            return {}  # It lies in what they share, and later errors may only follow from it.
    return {key: "\n".join(lines) for key, lines in said.items()}


def headline(output: str) -> str:
    lines = output.strip().splitlines()
    return next(filter(_ERROR.search, lines), lines[0])
