"""Describe the public surface of the rto that is installed, as a table from each name to what a caller may rely on."""

import asyncio
import dataclasses
import enum
import importlib
import inspect
import pkgutil
import sys
import typing
from itertools import takewhile

import click
from pydantic import BaseModel

DOCUMENTED = {
    "rto_mcp.analysis.rule": "Finding Moment Rule rule",
    "rto_mcp.core.findings": "PatternType Severity",
    "rto_mcp.llm.scripted": "ScriptedModel",
    "rto_mcp.optimize.artifacts": "load_artifacts",
    "rto_mcp.readers": "Builder Outcome Reader Source",
    "rto_mcp.reasoning": "Problem ReasoningFacade",
    "rto_mcp.report.markdown": "format_analysis format_trace",
}
ALIASES = ("analyzer", "capture", "cli", "loop", "models", "optimizer", "skill_generator")


def surface():
    return dict(sorted([*_python(), *_commands(), *_tools(), *_rules()]))


def _python():
    names = {module: listed.split() for module, listed in DOCUMENTED.items()}
    for module in ("rto_mcp", *(f"reasoning_trace_optimizer.{alias}" for alias in ALIASES)):
        names[module] = importlib.import_module(module).__all__
    for module, listed in names.items():
        for name in listed:
            if (value := getattr(importlib.import_module(module), name, None)) is not None:
                yield f"{module}.{name}", []
                yield from () if module.startswith("reasoning_trace") else _parts(f"{module}.{name}", value)


def _parts(path, value):
    if typing.get_origin(value):
        yield from ((f"{path} = {choice}", []) for choice in _choices(value))
    elif inspect.isfunction(value):
        yield f"{path}()", _parameters(value)
    elif issubclass(value, enum.Enum):
        yield from ((f"{path}.{member.name} = {member.value}", []) for member in value)
    elif issubclass(value, Exception):
        yield from ((f"{path} is a {base.__name__}", []) for base in value.__mro__[1:-2])
    else:
        if issubclass(value, BaseModel):
            value.model_rebuild()  # until then it has no signature
        yield f"{path}()", _parameters(value)
        yield from _members(path, value)


def _members(path, kind):
    fields = {field.name: field.type for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    if issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    for name, annotation in fields.items():
        yield f"{path}.{name}", []
        yield from ((f"{path}.{name} = {choice}", []) for choice in _choices(annotation))
    for name in set(dir(kind)) - set(dir(BaseModel)) - set(dir(tuple)) - set(fields):
        if not name.startswith("_"):
            yield f"{path}.{name}", []
            if inspect.isroutine(member := getattr(kind, name)):
                yield f"{path}.{name}()", _parameters(member)


def _choices(annotation):
    parts = typing.get_args(annotation)
    return parts if typing.get_origin(annotation) is typing.Literal else [c for part in parts for c in _choices(part)]


def _parameters(function):
    """As in a signature, with `=` after a name that has a default: `["trace", "instructions=", "*", "muted="]`."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        words.append(stars or parameter.name + "=" * (parameter.default is not parameter.empty))
    return words


def helpers():
    """For each module, its other functions and classes, with their members and what can be passed to them."""
    modules = (each.name for each in pkgutil.walk_packages(importlib.import_module("rto_mcp").__path__, "rto_mcp."))
    return {module: dict(_defined_in(module)) for module in sorted(modules) if not module.endswith("__main__")}


def _defined_in(module):
    for name, value in sorted(vars(importlib.import_module(module)).items()):
        is_own = getattr(value, "__module__", "") == module and not name.startswith("_")
        if (is_own and callable(value)) or name in getattr(sys.modules[module], "__all__", ()):
            yield name, positional(value)
            for member in sorted(members(value)) if is_own and inspect.isclass(value) else ():
                if not any(member in members(base) for base in value.__bases__):
                    yield f"{name}.{member}", positional(getattr(value, member, None))


def members(kind):
    fields = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", ())
    return {name for name in (*dir(kind), *fields) if not name.startswith("_")}


def positional(value):
    """The fewest and the most arguments that a function takes by position. Nothing for anything else."""
    if not inspect.isroutine(value) or not inspect.isfunction(inspect.unwrap(getattr(value, "__func__", value))):
        return []
    words = list(takewhile(lambda word: "*" not in word, _parameters(value)))
    return [sum(not word.endswith("=") for word in words), len(words)]


def _commands():
    from rto_mcp.cli import main

    context = click.Context(main)
    for name, command in [
        ("", main),
        *((name, main.get_command(context, name)) for name in main.list_commands(context)),
    ]:
        yield f"rto {name}", []
        for option in (each for each in command.params if isinstance(each, click.Option)):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"rto {name} {flag}{'' if option.is_flag else ' VALUE'}", []
                yield from ((f"rto {name} {flag} {choice}", []) for choice in getattr(option.type, "choices", ()))


def _tools():
    from rto_mcp.core.settings import load_settings
    from rto_mcp.server.app import Options, Server

    server = Server(Options(load_settings(), hooks=True))
    for tool in asyncio.run(server.list_tools()):
        required, arguments = tool.input_schema.get("required", ()), tool.input_schema["properties"]
        yield f"tool {tool.name}()", ["*", *(name + "=" * (name not in required) for name in arguments)]
        for name, schema in arguments.items():
            yield f"tool {tool.name} {name}: {schema.get('type')}", []
            yield from ((f"tool {tool.name} {name} = {choice}", []) for choice in schema.get("enum", ()))
    yield from ((f"prompt {prompt.name}", []) for prompt in asyncio.run(server.list_prompts()))
    yield from ((f"resource {each.uri_template}", []) for each in asyncio.run(server.list_resource_templates()))
    server.jobs.close()


def _rules():
    from rto_mcp.analysis.rules import all_rules

    return [(f"rule {rule.name}", []) for rule in all_rules()]


def accepts(now, released):
    """Whether each call that fits the released parameters fits those of now."""

    def by_position(words):
        return [word.rstrip("=") for word in words[: next((i for i, w in enumerate(words) if "*" in w), len(words))]]

    return (
        by_position(now)[: len(by_position(released))] == by_position(released)
        and all(word in now or f"{word}=" in now for word in released if word != "*")
        and all(word in released for word in now if not word.endswith(("=", "*")))
    )
