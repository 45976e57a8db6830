"""Prints the public surface of the installed dropdex and of the watcher at a URL, one line for each feature.

`offers` is what a program may rely on. `requires` maps each call to the arguments that it cannot do without.
Nested classes and schemas are named by the field that leads to them, so they may be moved or renamed.
"""

import asyncio
import dataclasses
import enum
import inspect
import json
import os
import sys
import typing
from importlib import import_module, metadata
from pathlib import Path
from unittest import mock

import httpx
import typer
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

offers, requires = set(), {}


def name_of(value):
    return getattr(value, "__name__", str(value))  # A function's text has its address.


def describe_module(name):
    module = import_module(name)
    for export in module.__all__:
        value, at = getattr(module, export), f"python {name}.{export}"
        offers.add(at)
        if inspect.isclass(value):
            describe_class(value, at)
        elif callable(value):
            describe_call(value, at)


def describe_class(cls, at):
    for base in cls.__mro__[1:]:
        if base.__module__ == "builtins" or base.__name__ in import_module("dropdex").__all__:
            offers.add(f"{at} is a {base.__name__}")
    if not any(name.startswith("_") for name in inspect.signature(cls).parameters):
        describe_call(cls, at)
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            describe_call(method, f"{at}.{name}")
    describe_result(cls, at)


def describe_call(function, at):
    signature = inspect.signature(function)
    offers.add(f"{at}()")
    requires[at] = []
    for position, parameter in enumerate(signature.parameters.values()):
        name, kind = parameter.name, parameter.kind
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.add(f"{at}() takes {kind.description} arguments")
            continue
        if kind != parameter.KEYWORD_ONLY:
            offers.add(f"{at}() takes {name} at position {position}")
        if kind != parameter.POSITIONAL_ONLY:
            offers.add(f"{at}() takes {name} by name")
        if parameter.default is parameter.empty:
            requires[at].append(name)
        else:
            offers.add(f"{at}() defaults {name} to {json.dumps(parameter.default, default=name_of)}")
    describe_result(signature.return_annotation, f"{at}()")


def describe_result(hint, at, outer=()):
    for argument in typing.get_args(hint):
        describe_result(argument, at, outer)
    if dataclasses.is_dataclass(hint) and hint not in outer:
        fields = {field.name: field.type for field in dataclasses.fields(hint)}
        fields |= {name: None for name, member in inspect.getmembers(hint) if isinstance(member, property)}
        for name in (name for name in fields if not name.startswith("_")):
            offers.add(f"{at}.{name}")
            describe_result(fields[name], f"{at}.{name}", (*outer, hint))


def root_command():
    """The command tree that the `dropdex` script builds, caught just before it would run."""
    (script,) = metadata.distribution("dropdex").entry_points.select(name="dropdex")
    with (
        mock.patch.object(typer.Typer, "__call__", autospec=True, return_value=0) as call,
        mock.patch.object(sys, "argv", ["dropdex", "--help"]),
        mock.patch.object(sys, "exit"),
    ):
        script.load()()
    return typer.main.get_command(call.call_args.args[0])


def choices(parameter):
    hint = parameter.type_descriptor.annotation
    return [member.value for member in hint] if isinstance(hint, enum.EnumType) else []


def describe_command(command, at):
    offers.add(at)
    requires[at] = []
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        names = [f"argument {arguments.index(parameter)}"] if parameter in arguments else flags
        requires[at] += names[:1] * parameter.required
        for name in names:
            values = 0 if getattr(parameter, "is_flag", False) else parameter.nargs
            features = [f"takes {values} values", *["repeats"] * parameter.multiple]
            features += [f"accepts {choice}" for choice in choices(parameter)]
            features += [f"reads {parameter.envvar}"] if parameter.envvar else []
            features += [f"defaults to {parameter.default}"] if parameter.default is not None else []
            offers.update(f"{at} {name} {feature}" for feature in features)
    for name, subcommand in getattr(command, "commands", {}).items():
        describe_command(subcommand, f"{at} {name}")


def describe_schema(schema, document, at, is_input, outer=()):
    if reference := schema.get("$ref"):
        if reference not in outer:
            target = document
            for key in reference.split("/")[1:]:
                target = target[key]
            describe_schema(target, document, at, is_input, (*outer, reference))
        return
    offers.add(at)
    offers.update(f"{at} can be {json.dumps(value)}" for value in schema.get("enum", ()))
    if kinds := schema.get("type"):
        offers.update(
            f"{at} can be of type {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds)
        )
    if is_input and schema.get("default") is not None:
        offers.add(f"{at} defaults to {schema['default']}")
    if is_input and "properties" in schema:
        requires[at] = schema.get("required", [])
    parts = [(at, part) for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
    parts += [(f"{at}.{name}", part) for name, part in schema.get("properties", {}).items()]
    parts += [(f"{at}[]", part) for part in (schema.get("items"), *schema.get("prefixItems", ())) if part]
    for place, part in parts:
        describe_schema(part, document, place, is_input, outer)


def describe_routes(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    reply = httpx.get(f"{url}/openapi.json", headers=headers, timeout=60, trust_env=False)
    document = reply.raise_for_status().json()
    for path, methods in document["paths"].items():
        for method, route in methods.items() if not path.startswith("/page/") else ():
            offers.add(at := f"route {method.upper()} {path}")
            parameters, body = route.get("parameters", []), route.get("requestBody", {})
            requires[at] = [each["name"] for each in parameters if each.get("required")]
            requires[at] += ["a body"] * body.get("required", False)
            for each in parameters:
                describe_schema(each["schema"], document, f"{at} {each['in']} {each['name']}", True)
            for name, message in {"body": body, **route["responses"]}.items():
                for media, content in message.get("content", {}).items():
                    describe_schema(
                        content.get("schema", {}), document, f"{at} {name} {media}", name == "body"
                    )


async def describe_mcp_tools():
    command = str(Path(sys.executable).with_name("dropdex"))
    server = StdioServerParameters(command=command, args=["mcp", "--write", "notes"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        for tool in (await session.list_tools()).tools:
            describe_schema(tool.inputSchema, tool.inputSchema, f"mcp {tool.name}", True)


describe_module("dropdex")
describe_module("dropdex.crewai")
describe_command(root_command(), "command dropdex")
describe_routes(*sys.argv[1:])
asyncio.run(describe_mcp_tools())
print(json.dumps({"file": import_module("dropdex").__file__, "offers": sorted(offers), "requires": requires}))
