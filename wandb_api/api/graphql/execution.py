"""Runs a query within limits. Any error ends the whole request, since the client takes no part of an answer."""

import re
import time
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import graphql
from graphql import DocumentNode, FieldNode, FragmentDefinitionNode, FragmentSpreadNode, GraphQLError

from protocol import limits
from protocol.errors import InvalidParameter, shorten
from wandb_api.api.graphql.mutations import Mutations
from wandb_api.api.graphql.nodes import Caller
from wandb_api.api.graphql.queries import Queries
from wandb_api.values import Object

MAX_SECONDS = 30
MAX_CACHED_LENGTH = 10_000
UNSERVED = (
    "Shortlist does not serve this part of wandb's API. It has no sweep agents, Launch, Weave, reports, automations, "
    "teams, or rewinding of runs."
)


def execute(caller: Caller, query: str, variables: Object, name: str | None) -> Any:
    """Return the data that the query asks for, or raise what kept it from that."""
    try:
        document = (_cached_document if len(query) <= MAX_CACHED_LENGTH else _document)(query)
        operation = graphql.get_operation_ast(document, name)
        is_mutation = operation is not None and operation.operation == graphql.OperationType.MUTATION
        result = graphql.execute_sync(
            schema(),
            document,
            root_value=Mutations(caller) if is_mutation else Queries(caller),
            context_value=_Budget(),
            variable_values=_without_nulls(variables),
            operation_name=name,
            field_resolver=_resolve,
            type_resolver=lambda node, *_: node.type_name,
            execution_context_class=_Execution,
        )
    except RecursionError:
        raise InvalidParameter("The query or one of its variables is nested too deeply.") from None
    except GraphQLError as error:
        raise InvalidParameter(f"The query cannot be read: {shorten(error.message)}") from None
    for failure in result.errors or ():
        cause = failure.original_error
        if failure.path and cause and not isinstance(cause, GraphQLError):
            raise cause
        # A long value in the middle of the message must not hide the cause at its end.
        text = failure.message
        raise InvalidParameter(text if len(text) <= 600 else f"{text[:300]} ... {text[-300:]}")
    return result.data


@cache
def schema() -> graphql.GraphQLSchema:
    built = graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text(), assume_valid=True)
    for name, kind in ("JSONString", str), ("Int64", int), ("Duration", int):
        scalar: Any = built.type_map[name]
        scalar.parse_value = _only(kind)
    return built


class _Budget:
    def __init__(self) -> None:
        self.values, self.deadline = limits.GRAPHQL_VALUES, time.monotonic() + MAX_SECONDS

    def spend(self) -> None:
        self.values -= 1
        if self.values < 0 or time.monotonic() > self.deadline:
            raise InvalidParameter(
                f"An answer has at most {limits.GRAPHQL_VALUES:,} fields, and takes at most {MAX_SECONDS} seconds. "
                "Ask for smaller pages."
            )


class _Execution(graphql.ExecutionContext):
    def execute_field(self, *args: Any) -> Any:
        self.context_value.spend()
        return super().execute_field(*args)

    def handle_field_error(self, error: GraphQLError, *args: Any) -> None:
        raise error


def _document(query: str) -> DocumentNode:
    document = graphql.parse(query, no_location=True, max_tokens=limits.GRAPHQL_TOKENS)
    fragments = {each.name.value: each for each in document.definitions if isinstance(each, FragmentDefinitionNode)}
    operations = [each for each in document.definitions if not isinstance(each, FragmentDefinitionNode)]
    for count, depth in enumerate((depth for each in operations for depth in _depths(each, fragments, 1)), 1):
        if count > limits.GRAPHQL_FIELDS or depth > limits.GRAPHQL_DEPTH:
            raise InvalidParameter(
                f"A query has at most {limits.GRAPHQL_FIELDS} fields, nested {limits.GRAPHQL_DEPTH} deep."
            )
    # The client leaves some of what it declares unused.
    unused = (graphql.NoUnusedFragmentsRule, graphql.NoUnusedVariablesRule)
    rules = [rule for rule in graphql.specified_rules if rule not in unused]
    if errors := graphql.validate(schema(), _without_unused(document, fragments), rules, max_errors=1):
        raise InvalidParameter(f"{UNSERVED} ({shorten(errors[0].message.partition(' Did you mean')[0])})")
    return document


# Checking a query takes many times longer than answering it, and the client has only so many.
_cached_document = lru_cache(200)(_document)


def _depths(node: Any, fragments: dict[str, FragmentDefinitionNode], depth: int) -> Iterator[int]:
    """Yield the depth of each selection below the node, with fragments written out."""
    for each in getattr(getattr(node, "selection_set", None), "selections", ()):
        yield depth
        inner = fragments.get(each.name.value) if isinstance(each, FragmentSpreadNode) else each
        yield from _depths(inner, fragments, depth + isinstance(each, FieldNode))


def _without_unused(document: DocumentNode, fragments: dict[str, FragmentDefinitionNode]) -> DocumentNode:
    """Leave out the fragments that no operation reaches. They were not counted, and are not run."""
    kept = [each for each in document.definitions if not isinstance(each, FragmentDefinitionNode)]
    waiting, left = list[Any](kept), dict(fragments)
    while waiting:
        for each in getattr(getattr(waiting.pop(), "selection_set", None), "selections", ()):
            if not isinstance(each, FragmentSpreadNode):
                waiting.append(each)
            elif fragment := left.pop(each.name.value, None):
                waiting.append(fragment)
                kept.append(fragment)
    return DocumentNode(definitions=tuple(kept))


def _resolve(source: Any, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Any:
    """Return a field's value. A method gets the arguments that are not null, and those in `input` as its own."""
    value = source.get(info.field_name) if isinstance(source, dict) else getattr(source, _snake(info.field_name))
    if not callable(value):
        return value
    given = _plain(arguments)
    given |= given.pop("input", {})
    given.pop("client_mutation_id", None)
    return value(**given)


def _without_nulls(value: Any) -> Any:
    """Leave out the fields that are null. The client sends all that it knows of, and each release knows of more."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_snake(name): _plain(each) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_plain(each) for each in value if each is not None]
    return limits.check_text("An argument", value, limits.BODY_BYTES) if isinstance(value, str) else value


@cache
def _snake(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _only(kind: type) -> Any:
    def parse(value: Any) -> Any:
        if type(value) is not kind or (isinstance(value, int) and abs(value) >= 2**63):
            raise GraphQLError(f"Expected {'text' if kind is str else 'an integer of 64 bits'}.")
        return value

    return parse
