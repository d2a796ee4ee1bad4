"""What Python source imports, found without running it."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Import(NamedTuple):
    """One imported dotted name."""

    # The name that the statement binds, if any.
    alias: str
    target: str


@cache
def imports(source: bytes, package: str = "") -> list[Import]:
    """Every import, including those inside functions. Relative ones start from `package`.

    >>> [tuple(found) for found in imports(b"from ..c import d as e", "a.b")]
    [('e', 'a.c.d')]
    """
    found = []
    # Parsing is slow, so it stops at the first definition after the last import, if it can.
    rest = re.compile(rb"\n(@|def |class )").search(source, max(source.rfind(b"import"), 0))
    head = _parsed(source[: rest.start()]) if rest else None
    waiting: list[ast.AST] = [head if head and head.body else _parsed(source)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            for name in node.names:
                top = name.name.partition(".")[0]
                found.append(Import(name.asname or "", name.name))
                found += [] if name.asname else [Import(top, top)]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [base, node.module]))
            found += [Import(n.asname or n.name, f"{module}.{n.name}") for n in node.names]
        else:
            waiting += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
    return found


def dynamic_imports(source: bytes) -> list[str] | None:
    """If it imports by name at run time, each of its strings that could be such a name."""
    if not re.search(rb"\b(import_module|__import__)\b", source):
        return None
    return [name.decode() for name in re.findall(rb"""["']([A-Za-z_][\w.]*)""", source)]


@cache
def attributes_used(source: bytes, name: str) -> list[str]:
    """What follows each use of a name.

    >>> attributes_used(b"a.b.c(a)", "a")
    ['.b.c', '']
    """

    def uses(node: ast.AST, after: str) -> Iterator[str]:
        if isinstance(node, ast.Name) and node.id == name:
            yield after
        for child in ast.iter_child_nodes(node):
            yield from uses(child, f".{node.attr}{after}" if type(node) is ast.Attribute else "")

    return list(uses(_parsed(source), ""))


def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # Python reports this if the file is ever imported.
        return ast.Module([], [])
