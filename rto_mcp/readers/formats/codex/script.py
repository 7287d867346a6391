"""Works out from its text which tools a code-mode script calls, with what, and how it prints their results.

Nothing is run. Constants are followed through variables, templates, functions and loops over lists, and all else is
`Unknown`. What stands under a condition that is not known is marked as uncertain.
"""

import json
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec
import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from rto_mcp.readers.formats.codex.symbols import (
    SPREAD,
    CallValue,
    Json,
    Piece,
    Text,
    TooComplex,
    Unknown,
    joined,
    unescaped,
)

MAX_SCRIPT = 1_000_000
MAX_WORK = 20_000  # nodes and values, in all rounds of all loops

_UNKNOWN = Unknown()
_TOOLS = Unknown("tools")
_BRANCHES = ("while_statement", "do_statement", "switch_statement", "catch_clause")
_EXITS = ("throw_statement", "break_statement", "continue_statement")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_WRAPPERS = ("await_expression", "parenthesized_expression", "expression_statement", "template_substitution")
_JSON = msgspec.json.Decoder()
_FIRST_KEY = re.compile(rb"\A\{\s*(\w+):")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}

Scope = ChainMap[str, Any]


class ScriptCall(NamedTuple):
    tool: str
    arguments: Any
    """As JSON, with `${source}` for each part that is not known."""
    is_certain: bool
    is_known: bool
    """Whether the arguments show what is run, or at least how that begins."""
    is_exact: bool


class Print(NamedTuple):
    pieces: tuple[Piece, ...]
    is_certain: bool


@dataclass
class Script:
    calls: list[ScriptCall] = field(default_factory=list)
    prints: list[Print] = field(default_factory=list)
    is_whole: bool = True
    """Whether these are all the calls that it can make."""


class _Function(NamedTuple):
    node: Node
    scope: Scope


class _Return(Exception):
    pass


@cache
def _language() -> Language:
    return Language(tree_sitter_javascript.language())


@lru_cache(maxsize=16)  # polls repeat
def read_script(source: str) -> Script:
    reading = _Reading()
    try:
        if len(source) > MAX_SCRIPT or (root := Parser(_language()).parse(source.encode()).root_node).has_error:
            raise TooComplex
        reading.value(root, ChainMap({"tools": _TOOLS}))
    except _Return:
        pass
    except (TooComplex, RecursionError):
        return Script(is_whole=False)
    return reading.script


class _Reading:
    def __init__(self) -> None:
        self.script = Script()
        self._work = 0
        self._doubts = 0
        self._unknowns = 0

    def value(self, node: Node | None, scope: Scope) -> Any:
        if node is None:
            return None
        self._spend()
        kind = node.type
        if method := _METHODS.get(kind):
            return method(self, node, scope)
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if kind in _WRAPPERS:
            return self._values(node, scope)[-1]
        if kind in _BRANCHES:
            with self._doubt():
                self._values(node, scope)
        else:
            self._values(node, scope.new_child() if kind == "statement_block" else scope)
            self._doubts += kind in _EXITS  # what follows may never be reached
        return Unknown(_source(node)[:100]) if kind.endswith("expression") else _UNKNOWN

    def _spend(self, work: int = 1) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooComplex

    @contextmanager
    def _doubt(self) -> Iterator[None]:
        self._doubts += 1
        yield
        self._doubts -= 1

    def _field(self, node: Node, name: str, scope: Scope) -> Any:
        return self.value(node.child_by_field_name(name), scope)

    def _values(self, node: Node, scope: Scope) -> list[Any]:
        """Those of its children, with lists spread."""
        values: list[Any] = []
        for child in node.named_children:
            if child.type == "spread_element":
                spread = self.value(child.named_children[0], scope)
                values += spread if isinstance(spread, list) else [_UNKNOWN]
                self._spend(len(values))
            elif child.type != "comment":
                values.append(self.value(child, scope))
        return values

    def _identifier(self, node: Node, scope: Scope) -> Any:
        name = _source(node)
        return scope[name] if name in scope else Unknown(name)

    def _number(self, node: Node, scope: Scope) -> Any:
        digits = _source(node).replace("_", "")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else Unknown(digits)

    def _string(self, node: Node, scope: Scope) -> str:
        return unescaped(_source(node)[1:-1])

    def _template(self, node: Node, scope: Scope, read: Callable[[str], str] = unescaped) -> Any:
        values, start, source = [], 1, node.text or b""
        for child in node.named_children:
            if child.type == "template_substitution":
                values += [read(source[start : child.start_byte - node.start_byte].decode()), self.value(child, scope)]
                start = child.end_byte - node.start_byte
        return joined([*values, read(source[start:-1].decode())])

    def _object(self, node: Node, scope: Scope) -> dict[str, Any]:
        with suppress(ValueError):  # most are JSON, or would be with their first key in quotes
            return dict(_JSON.decode(_FIRST_KEY.sub(rb'{"\1":', node.text or b"", 1)))
        fields: dict[str, Any] = {}
        for child in node.named_children:
            if child.type == "pair":
                fields[_key(child)] = self._field(child, "value", scope)
            elif child.type == "shorthand_property_identifier":
                fields[_source(child)] = self._identifier(child, scope)
            elif child.type == "spread_element":
                spread = self.value(child.named_children[0], scope)
                fields.update(spread if isinstance(spread, dict) else {SPREAD: spread})
        return fields

    def _function(self, node: Node, scope: Scope) -> _Function:
        function = _Function(node, scope)
        if name := node.child_by_field_name("name"):
            scope[_source(name)] = function
        return function

    def _declarator(self, node: Node, scope: Scope) -> None:
        self._bind(node.child_by_field_name("name"), self._field(node, "value", scope), scope)

    def _bind(self, pattern: Node | None, value: Any, scope: Scope) -> None:
        if pattern is None:
            return
        if pattern.type == "array_pattern":
            for index, child in enumerate(pattern.named_children):
                self._bind(child, _member(value, index), scope)
        elif pattern.type == "object_pattern":
            for child in pattern.named_children:
                self._bind(child.child_by_field_name("value") or child, _member(value, _key(child)), scope)
        else:
            scope[_source(pattern.child_by_field_name("left") or pattern)] = value

    def _assignment(self, node: Node, scope: Scope) -> Any:
        target, value = node.child_by_field_name("left"), self._field(node, "right", scope)
        if operator := node.child_by_field_name("operator"):
            value = _operation(self.value(target, scope), operator.type, value)
        if target and target.type == "identifier":
            name = _source(target)
            owner = next((names for names in scope.maps if name in names), scope)
            owner[name] = Unknown(name) if self._doubts and not isinstance(value, CallValue | Text) else value
        return value

    def _binary(self, node: Node, scope: Scope) -> Any:
        left, operator = self._field(node, "left", scope), _source(node.child_by_field_name("operator"))
        if operator not in ("&&", "||", "??"):
            return _operation(left, operator, self._field(node, "right", scope))
        if _is_constant(left):
            goes_on = left is None if operator == "??" else bool(left) == (operator == "&&")
            return self._field(node, "right", scope) if goes_on else left
        with self._doubt():
            right = self._field(node, "right", scope)
        return right if operator == "&&" else left

    def _choice(self, node: Node, scope: Scope) -> Any:
        """Of two branches that may both be taken, the value is that of the one which shows a result."""
        condition = self._field(node, "condition", scope)
        if _is_constant(condition):
            return self._field(node, "consequence" if condition else "alternative", scope)
        with self._doubt():
            values = [self._field(node, name, scope) for name in ("consequence", "alternative")]
        return next((value for value in values if isinstance(value, CallValue | Json)), _UNKNOWN)

    def _loop(self, node: Node, scope: Scope) -> None:
        def once(item: Any) -> None:
            self._bind(node.child_by_field_name("left"), item, inner := scope.new_child())
            self._field(node, "body", inner)

        items = self._field(node, "right", scope)
        if isinstance(items, list) and _source(node.child_by_field_name("operator")) == "of":
            for item in list(items):
                once(item)
        else:
            with self._doubt():
                once(_UNKNOWN)

    def _counting(self, node: Node, scope: Scope) -> None:
        """A `for` with a counter, for as long as its condition is known."""
        self._field(node, "initializer", scope := scope.new_child())
        while (goes_on := self._field(node, "condition", scope)) is True and not self._doubts:
            self._field(node, "body", scope)
            self._field(node, "increment", scope)
        if goes_on is not False:
            with self._doubt():
                self._field(node, "body", scope)

    def _increment(self, node: Node, scope: Scope) -> None:
        name = _source(node.child_by_field_name("argument"))
        owner = next((names for names in scope.maps if name in names), scope)
        owner[name] = _operation(owner.get(name, _UNKNOWN), "+", 1 if "++" in _source(node) else -1)

    def _return(self, node: Node, scope: Scope) -> None:
        values = self._values(node, scope)
        if self._doubts == scope.get("#doubts", 0):  # no condition stands between it and its function
            raise _Return(values[0] if values else None)
        self._doubts += 1

    def _access(self, node: Node, scope: Scope) -> Any:
        holder, name = self._field(node, "object", scope), node.child_by_field_name("property")
        key = _source(name) if name else self._field(node, "index", scope)
        if holder is _TOOLS:
            return ("tool", key)
        member = _member(holder, key)
        return Unknown(_source(node)[:100]) if isinstance(member, Unknown) else member

    def _call(self, node: Node, scope: Scope) -> Any:
        callee, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee is None or given is None:
            return _UNKNOWN
        if given.type == "template_string":
            return self._template(given, scope, str)  # String.raw
        if method := callee.child_by_field_name("property"):
            holder, name = self._field(callee, "object", scope), _source(method)
            values = self._values(given, scope)
            return self._tool(name, values) if holder is _TOOLS else self._method(holder, name, values)
        function, values = self.value(callee, scope), self._values(given, scope)
        if type(function) is tuple:
            return self._tool(function[1], values)
        if function == Unknown("text"):
            return self._print(values[0] if values else "")
        if function == Unknown("String"):
            return joined(values)
        self._doubts += function == Unknown("exit")
        return self._apply(function, values)

    def _apply(self, function: Any, values: list[Any]) -> Any:
        if not isinstance(function, _Function):
            with self._doubt():  # it may call those that it is given
                for value in values:
                    self.script.is_whole &= value is not _TOOLS
                    if isinstance(value, _Function):
                        self._apply(value, [])
            return _UNKNOWN
        node, scope, doubts = function.node, function.scope.new_child({"#doubts": self._doubts}), self._doubts
        listed = node.child_by_field_name("parameters")
        for index, name in enumerate(listed.named_children if listed else [node.child_by_field_name("parameter")]):
            self._bind(name, _member(values, index), scope)
        try:
            return self._field(node, "body", scope)
        except _Return as returned:
            return returned.args[0]
        finally:
            self._doubts = doubts

    def _method(self, holder: Any, name: str, values: list[Any]) -> Any:
        given = values[0] if values else None
        match holder, name:
            case Unknown("Promise"), "all" | "resolve":
                return given
            case Unknown("Promise"), "allSettled" if isinstance(given, list):
                return [{"status": "fulfilled", "value": value} for value in given]
            case Unknown("JSON"), "stringify":
                return json.dumps(given, ensure_ascii=False) if _is_constant(given) else Json(given)
            case Unknown("Object"), "entries" if isinstance(given, dict):
                return [list(pair) for pair in given.items()]
            case list(), "map" | "forEach":
                return [self._apply(given, [item, index]) for index, item in enumerate(list(holder))]
            case list(), "entries":
                return [list(pair) for pair in enumerate(holder)]
            case list(), "push":
                holder.extend(values)
                return None
            case list(), "join":
                self._spend(len(holder))
                return joined([part for item in holder for part in ("," if given is None else given, item)][1:])
            case _, "then":
                return self._apply(given, [holder])
            case _, "catch" | "finally":
                self._apply(_UNKNOWN, values)
                return holder
            case str(), "trim":
                return holder.strip()
            case CallValue(_, "output") | Json(), "trim" | "trimEnd" | "slice" | "substring":
                return holder
        return self._apply(_UNKNOWN, values)

    def _tool(self, name: Any, values: list[Any]) -> Any:
        given = values[0] if values else {}
        if not isinstance(name, str):
            self.script.is_whole = False
            return _UNKNOWN
        if name == "write_stdin" and isinstance(session := _member(given, "session_id"), CallValue):
            return CallValue(session.call)  # the script waits for a command of its own
        subject = _member(given, "cmd") if name == "exec_command" else given
        is_known = isinstance(subject, str | dict) or (isinstance(subject, Text) and isinstance(subject.pieces[0], str))
        unknowns, arguments = self._unknowns, self._plain(given)
        self.script.calls.append(ScriptCall(name, arguments, not self._doubts, is_known, unknowns == self._unknowns))
        return CallValue(len(self.script.calls) - 1)

    def _print(self, value: Any) -> None:
        text = joined([Json(value) if isinstance(value, dict | list) else value])
        self._plain(value)  # counts its size
        self.script.prints.append(Print(text.pieces if isinstance(text, Text) else (text,), not self._doubts))

    def _plain(self, value: Any) -> Any:
        self._spend(1 + len(value) // 1000 if isinstance(value, str) else 1)
        if _is_constant(value):
            return value
        match value:
            case dict():
                return {key: self._plain(item) for key, item in value.items()}
            case list():
                return [self._plain(item) for item in value]
            case Text(pieces):
                return "".join(map(self._plain, pieces))
            case Json(inner):
                return json.dumps(self._plain(inner), ensure_ascii=False)
        self._unknowns += 1
        return f"${{{value.source if isinstance(value, Unknown) else ''}}}"


_METHODS: dict[str, Callable[[_Reading, Node, Scope], Any]] = {
    "identifier": _Reading._identifier,
    "number": _Reading._number,
    "string": _Reading._string,
    "template_string": _Reading._template,
    "array": _Reading._values,
    "object": _Reading._object,
    **dict.fromkeys(_FUNCTIONS, _Reading._function),
    "variable_declarator": _Reading._declarator,
    "assignment_expression": _Reading._assignment,
    "augmented_assignment_expression": _Reading._assignment,
    "update_expression": _Reading._increment,
    "binary_expression": _Reading._binary,
    "if_statement": _Reading._choice,
    "ternary_expression": _Reading._choice,
    "for_in_statement": _Reading._loop,
    "for_statement": _Reading._counting,
    "return_statement": _Reading._return,
    "member_expression": _Reading._access,
    "subscript_expression": _Reading._access,
    "call_expression": _Reading._call,
}


def _source(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _key(pair: Node) -> str:
    return _source(pair.child_by_field_name("key") or pair).strip("\"'")


def _is_constant(value: Any) -> bool:
    return value is None or isinstance(value, (str, int, float))


def _member(holder: Any, key: Any) -> Any:
    match holder, key:
        case dict(), str():
            return holder[key] if key in holder else _member(holder[SPREAD], key) if SPREAD in holder else None
        case list(), int() if 0 <= key < len(holder):
            return holder[key]
        case list(), "length":
            return len(holder)
        case CallValue(call, ""), str():
            return CallValue(call, key)
    return _UNKNOWN


def _operation(left: Any, operator: str, right: Any) -> Any:
    if type(left) is int and type(right) is int and operator in ("+", "+=", "<", "<="):
        return left < right if operator == "<" else left <= right if operator == "<=" else left + right
    if operator in ("+", "+="):
        return joined([left, right])
    if operator in ("===", "==", "!==", "!=") and _is_constant(left) and _is_constant(right):
        return (left == right) == operator.startswith("=")
    return _UNKNOWN
