"""A statement and its setup, as ``timeit`` takes them, in a function that repeats it."""

import ast

# The function that a snippet runs in. As a generator, it runs the setup once and keeps its
# variables as the statement's locals.
_FRAME = """
def benchgate_frame():
    benchgate_turns = yield
    while True:
        for benchgate_turn in benchgate_turns:
            pass
        benchgate_turns = yield {result}
"""


def loop_function(
    setup_text: str, stmt_text: str, path: str, result: str | None = None
) -> ast.Module:
    """Return a module that defines ``benchgate_frame``: ``_FRAME`` with the setup and statement.

    It joins syntax trees, because indenting text would change multi-line strings and line numbers.
    """
    offset = "\n" * (setup_text.count("\n") + 1)
    setup, stmt = ast.parse(setup_text, path), ast.parse(offset + stmt_text, path)
    for part in (setup, stmt):
        # Compile each alone, to refuse a break, return or yield: it would leave our loop early.
        compile(part, path, "exec", dont_inherit=True)
    # Yield the result only if the statement names it. In PyTorch, a wrong name goes unnoticed.
    named = {node.id for node in ast.walk(stmt) if isinstance(node, ast.Name)}
    tree = ast.parse(_FRAME.format(result=result if result in named else None))
    function = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
    loop = next(node for node in ast.walk(tree) if isinstance(node, ast.For))
    loop.body = stmt.body or loop.body
    function.body[:0] = setup.body
    return tree
