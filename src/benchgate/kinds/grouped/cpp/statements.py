"""Just enough of C++'s grammar to keep a statement's unused values from being optimized away."""

import re
from collections.abc import Iterator

_OPAQUE = re.compile(
    r"""(?P<comment> //(?:\\\n|[^\n])* | /\*.*?\*/ )
      | R"(?P<delimiter>[^()\s\\]{0,16})\( .*? \)(?P=delimiter)"
      | (?P<unclosed_raw> R" .* )
      | "(?:\\.|[^"\\\n])*"
      | \b\d[\w'.]*
      | '(?:\\.|[^'\\\n])+'
      | (?P<unclosed> (?:/\*|["']) .* )""",
    re.VERBOSE | re.DOTALL,
)
_FILLERS: dict[str | None, str] = {"comment": " ", "unclosed": "#", "unclosed_raw": "#"}
"""What masks each kind of text. An unclosed one becomes "#", so it counts as a directive."""
_DEEPEST_TEMPLATE = 64
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TEMPLATE_ARGUMENTS = re.compile(r"(?<!<)<(?!=)(?:(?!&&|\|\|)[^<>])*(?<!-)>")
_NO_VALUE = re.compile(
    r"""(?: if|else|for|while|do|switch|try|catch|return|break|continue|goto|throw|new|delete|not
          | sizeof|using|typedef|namespace|struct|class|enum|union|extern|static_assert
          | asm|__asm__ )\b
      | \{ | \[\[ | [A-Z_][A-Z0-9_]+\s*\(   # A block, an attribute, a macro.
      | $""",
    re.VERBOSE,
)
_ENDS_AT_A_BRACE = re.compile(r"[{#]|(?:if|else|for|while|switch|try|catch)\b")
_VARIABLE = re.compile(
    r"(?:[\w:]+[\s*&]+)+(\w+)\s*=(?!=)|(?:[\w:]+\s+)+(\w+)\s*(?:[({\[,]|$)",
)
_OTHER_DECLARATION = re.compile(
    r"""(?: auto|const|constexpr|static|volatile|thread_local|decltype|typename|alignas|signed
          | unsigned|void|bool|char|short|int|long|float|double )\b
      | [\w:]+ (?: [*&]+\s | \s+[*&]+\w )   # `T* p` and `T *p`, but not `a * b`.""",
    re.VERBOSE,
)


def is_self_contained(code: str) -> bool:
    """Return whether the code cannot change the meaning of what follows it in the same file."""
    masked = _masked(code)
    expected = []
    for bracket in re.findall(r"[][(){}]", masked):
        if bracket in _CLOSING:
            expected.append(_CLOSING[bracket])
        elif not expected or expected.pop() != bracket:
            return False
    unfinished = expected or code.rstrip().endswith("\\")
    return not unfinished and not re.search(r"#(?!\s*pragma omp)", masked)


def keep_values(code: str) -> str:
    """Return the code with each outermost expression and variable marked as used.

    A statement that may be neither is left as it is.
    """
    if not is_self_contained(code):
        return code
    masked, pieces, variables, start = _masked(code), [], [], 0
    for end in _statement_ends(masked):
        statement = _without_template_arguments(masked[start:end].removeprefix(";").strip())
        pieces.append(code[start:end])
        start = end
        if _NO_VALUE.match(statement) or statement.startswith("#"):
            continue
        if declared := _VARIABLE.match(statement):
            variables.append(declared[1] or declared[2])
        elif not _OTHER_DECLARATION.match(statement):
            pieces.append(", benchgate::Keep{}")
    # Variables come last, so that what later lines did to them is kept too.
    return "".join([*pieces, code[start:], *(f"\nbenchgate::keep({name});" for name in variables)])


def _masked(code: str) -> str:
    """Return the code with comments blanked and literals overwritten, at the same length."""
    return _OPAQUE.sub(lambda match: _FILLERS.get(match.lastgroup, "0") * len(match[0]), code)


def _statement_ends(masked: str) -> Iterator[int]:
    depth, starting, ends_at_a_brace = 0, True, False
    for index, character in enumerate(masked):
        if starting and not character.isspace():
            starting, ends_at_a_brace = False, bool(_ENDS_AT_A_BRACE.match(masked, index))
        depth += (character in "([{") - (character in ")]}")
        if not depth and (character == ";" or (character == "}" and ends_at_a_brace)):
            starting = True
            yield index if character == ";" else index + 1


def _without_template_arguments(statement: str) -> str:
    statement = re.sub(r"(?<!-)>(?=\w)", "> ", statement)
    for _ in range(_DEEPEST_TEMPLATE):
        statement, found = _TEMPLATE_ARGUMENTS.subn("", statement)
        if not found:
            break
    return statement
