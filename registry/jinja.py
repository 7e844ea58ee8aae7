"""Finds a Jinja template's variables. The template is parsed, and no part of it is ever worked out."""

from collections.abc import Iterable
from typing import Any

from jinja2 import TemplateSyntaxError, meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from protocol.errors import shorten

TEXT = "..."
_ON_NUMBERS = (nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Pow, nodes.Neg)
_FILTER_SAMPLES: dict[str, Any] = {"round": 1, "abs": 1, "sum": [], "dictsort": {}, "items": {}}


class _InertEnvironment(SandboxedEnvironment):
    """Keeps Jinja from folding constants, such as `9 ** 9 ** 9`, while it looks for variables."""

    intercepted_binops = frozenset(SandboxedEnvironment.default_binop_table)

    def __init__(self) -> None:
        super().__init__(optimized=False)
        self.filters, self.tests = dict.fromkeys(self.filters, _refuse), dict.fromkeys(self.tests, _refuse)


def _refuse(*arguments: Any, **options: Any) -> Any:
    raise nodes.Impossible


def sample_arguments(texts: Iterable[str]) -> dict[str, Any]:
    """Return the variables that the texts need from their caller, each with a value of the kind that they expect.

    Raise ValueError if a text is not Jinja.
    """
    arguments: dict[str, Any] = {}
    for text in texts:
        try:
            tree = _InertEnvironment().parse(text)
            _collect(tree, meta.find_undeclared_variables(tree), arguments)
        except TemplateSyntaxError as error:
            raise ValueError(f"Line {error.lineno}: {shorten(error.message, 200)}") from None
        except RecursionError:
            raise ValueError("It is nested too deeply.") from None
    return arguments


def _collect(parent: nodes.Node, variables: set[str], arguments: dict[str, Any]) -> None:
    for node in parent.iter_child_nodes():
        path = _attribute_path(node)
        if not path or path[0] not in variables:
            _collect(node, variables, arguments)
        elif isinstance(parent, nodes.Call) and node is parent.node and len(path) > 1:
            _put(arguments, path[:-1], {} if path[-1] in ("items", "keys", "values", "get") else TEXT)
        else:
            _put(arguments, path, _sample(parent, node))


def _attribute_path(node: nodes.Node) -> list[str]:
    """Return the names in `user.address["city"]`, or nothing for any other kind of expression."""
    match node:
        case nodes.Name(name=name, ctx="load"):
            return [name]
        case nodes.Getattr(node=owner, attr=key) | nodes.Getitem(node=owner, arg=nodes.Const(value=str(key))):
            return [*path, key] if (path := _attribute_path(owner)) else []
    return []


def _sample(parent: nodes.Node, node: nodes.Node) -> Any:
    """Return a value that suits the way in which the parent uses the node."""
    match parent:
        case nodes.For(iter=iterated) if iterated is node:
            return []
        case nodes.Filter(name=name, node=filtered) if filtered is node:
            return _FILTER_SAMPLES.get(name, TEXT)
        case nodes.Slice() | nodes.Call(node=nodes.Name(name="range")):
            return 1
        case nodes.Compare() | nodes.BinExpr() if any(
            type(constant.value) in (int, float) for constant in parent.find_all(nodes.Const)
        ) and not isinstance(parent, nodes.And | nodes.Or):
            return 1
        case (
            nodes.Operand(op="lt" | "lteq" | "gt" | "gteq")
            | nodes.Compare(ops=[nodes.Operand(op="lt" | "lteq" | "gt" | "gteq"), *_])
        ):
            return 1
    return 1 if isinstance(parent, _ON_NUMBERS) else TEXT


def _put(arguments: dict[str, Any], path: list[str], sample: Any) -> None:
    """Store a sample at its path. Text, which says the least, gives way to any other kind."""
    for key in path[:-1]:
        if not isinstance(arguments.get(key), dict):
            arguments[key] = {}
        arguments = arguments[key]
    if arguments.get(path[-1], TEXT) == TEXT:
        arguments[path[-1]] = sample
