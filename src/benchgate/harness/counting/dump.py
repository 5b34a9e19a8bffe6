"""Reading a file of callgrind's: each function's own instructions, and the allocator's."""

import re
from collections import defaultdict

_ALLOCATOR = re.compile(
    r"(?:__libc_|__GI___libc_|_int_|_mid_|je_|tc_|_?mi_)?"
    r"(?:malloc|calloc|realloc|c?free|memalign|posix_memalign|aligned_alloc)(?:@.*)?"
    r"|_?Py(?:Object|Mem)_(?:Malloc|Calloc|Realloc|Free)|pymalloc_\w+"
)
# Matches only the lines that matter. This runs under callgrind, where Python is 50 times slower.
_LINE = re.compile(r"\n(?:(c?ob|c?fn)=\((\d+)\) ?(.*)|calls=.*\n.*|[-+*\d]\S* (\d+)|totals: (\d+))")

_Function = tuple[str, str]
"""A function, as the numbers that callgrind gives its object file and its name."""


def read_dump(text: str) -> tuple[dict[str, int], int]:
    """Return each function's own instructions, and apart from them the allocator's total.

    The allocator's work depends on all that the process did before, so it does not repeat.
    """
    objects: dict[str, str] = {}
    names: dict[str, str] = {}
    costs: dict[_Function, int] = defaultdict(int)
    callers: dict[_Function, set[_Function]] = defaultdict(set)
    function, file, called_file, stated = ("", ""), "", "", None
    for key, number, name, cost, total in _LINE.findall(text):
        if cost:
            costs[function] += int(cost)
        elif total:
            stated = int(total)
        elif name:
            (objects if key.endswith("ob") else names)[number] = name
        if key == "ob":
            file = number
        elif key == "cob":
            called_file = number
        elif key == "fn":
            function = file, number
        elif key == "cfn":
            callers[called_file or file, number].add(function)
            called_file = ""
    if stated != sum(costs.values()):
        raise ValueError("callgrind's file does not add up to its total; is the disk full?")

    allocator = _with_helpers({f for f in costs if _ALLOCATOR.fullmatch(names[f[1]])}, callers)
    own: dict[str, int] = defaultdict(int)
    for function in costs.keys() - allocator:
        name = names[function[1]]
        if name.startswith("0x"):  # Name it by its file, as an address differs between builds.
            name = f"(unnamed in {objects[function[0]].rpartition('/')[2]})"
        own[name] += costs[function]
    return dict(own), sum(costs[function] for function in allocator)


def _with_helpers(
    entries: set[_Function], callers: dict[_Function, set[_Function]]
) -> set[_Function]:
    """Add the functions that only the allocator calls. Their names vary, or have been stripped."""
    found = set(entries)
    while more := {f for f, by in callers.items() if by <= found} - found:
        found |= more
    return found
