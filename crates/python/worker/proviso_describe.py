"""Tells Proviso what inputs the entry takes, and what its code is."""

from __future__ import annotations

import ast
import builtins
import collections.abc as abc
import enum
import inspect
import types
import typing
from typing import Any

from proviso_calls import bound
from proviso_module import Loaded, Send, describe, lookup, nested

SCALARS = {int: "int", bool: "bool", float: "float", str: "str", bytes: "bytes", type(None): "none", object: "any"}
LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)


def signature(send: Send, entry: str) -> None:
    try:
        function = bound(entry)
        parameters = list(inspect.signature(function).parameters.values())
    except Exception as error:
        send({"Err": describe(error)})
        return
    calls = example_calls(entry.rpartition(".")[2], function.__doc__ or "")
    examples = [[ast.literal_eval(argument) for argument in call.args] for call in calls]
    described = []
    for index, parameter in enumerate(parameters):
        samples = [values[index] for values in examples if index < len(values)]
        if parameter.default is not parameter.empty and parameter.default is not None:
            samples.append(parameter.default)
        hinted = parameter.annotation is not parameter.empty
        described.append(
            {
                "name": parameter.name,
                "kind": parameter.kind.name,
                "optional": parameter.default is not parameter.empty,
                "hint": hinted_shape(parameter.annotation) if hinted else None,
                "seen": union([value_shape(sample) for sample in samples]),
            }
        )
    found = [constant for code in nested(Loaded.code) for constant in code.co_consts]
    found += [value for name, value in vars(Loaded.module).items() if not name.startswith("__")]
    texts = [ast.unparse(ast.Call(ast.Name("f"), call.args, call.keywords))[2:-1] for call in calls]
    send({"Ok": {"parameters": described, "examples": texts, "constants": scalars([*examples, *found])}})


def example_calls(name: str, docstring: str) -> list[ast.Call]:
    """Return the calls of `name` with literal arguments on the docstring's `>>>` lines."""
    calls = []
    for line in docstring.splitlines():
        try:
            for node in ast.walk(ast.parse(line.partition(">>>")[2].strip())):
                if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == name:
                    for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
                        ast.literal_eval(argument)
                    calls.append(node)
        except (SyntaxError, ValueError, TypeError):
            pass
    return calls


def scalars(values: abc.Iterable[object], depth: int = 0) -> list[object]:
    found: list[object] = []
    for value in list(values)[:500]:
        if isinstance(value, (tuple, list, set, frozenset, dict)) and depth < 3:
            found += scalars(value, depth + 1)
        elif type(value) is float:
            found.append({"float": repr(value)})
        elif isinstance(value, (str, bytes)) and len(value) <= 60:
            found.append({"str": value if isinstance(value, str) else value.decode("latin-1")})
        elif type(value) is int and value.bit_length() <= 512:
            found.append({"int": str(value)})
    return found


def union(shapes: list[object]) -> object:
    known = [shape for index, shape in enumerate(shapes) if shape != "any" and shape not in shapes[:index]]
    return {"union": known} if len(known) > 1 else known[0] if known else "any"


def value_shape(value: object) -> object:
    if isinstance(value, dict):
        return {"dict": [union([value_shape(item) for item in part]) for part in (value, value.values())]}
    if isinstance(value, tuple):
        return {"tuple": [value_shape(item) for item in value]}
    if isinstance(value, (list, set, frozenset)):
        kind = "list" if isinstance(value, list) else "set"
        return {"many": [kind, union([value_shape(item) for item in value])]}
    return hinted_shape(type(value))


def hinted_shape(hint: Any, depth: int = 0) -> object:
    unknown = {"unknown": getattr(hint, "__name__", None) or str(hint)}
    if depth > 6:
        return unknown
    if isinstance(hint, (str, typing.ForwardRef)):
        text = hint if isinstance(hint, str) else hint.__forward_arg__
        try:
            return hinted_shape(eval(text, {**vars(typing), **vars(Loaded.module)}), depth + 1)
        except Exception:
            return unknown
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return {"choice": [str(value) if isinstance(value, enum.Enum) else repr(value) for value in arguments]}
    if origin is typing.Annotated:
        return hinted_shape(arguments[0], depth + 1)
    if hasattr(hint, "__supertype__"):
        return hinted_shape(hint.__supertype__, depth + 1)
    if hint is Any or isinstance(hint, typing.TypeVar):
        return "any"
    inner = [hinted_shape(argument, depth + 1) for argument in arguments if argument is not ...]
    if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
        return {"union": inner}
    if origin is tuple:
        fixed = arguments and arguments[-1] is not ...
        return {"tuple": inner} if fixed else {"many": ["tuple", (inner or ["any"])[0]]}
    for origins, kind in (LISTS, "list"), ((set, abc.Set, abc.MutableSet), "set"), ((frozenset,), "frozenset"):
        if origin in origins:
            return {"many": [kind, (inner or ["any"])[0]]}
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        return {"dict": inner if len(inner) == 2 else ["any", "any"]}
    if isinstance(hint, type):
        return SCALARS.get(hint) or class_shape(hint, depth) or unknown
    return "none" if hint is None else unknown


def class_shape(hint: type, depth: int) -> object:
    """Enums, dataclasses and named tuples are built by name, so that each side uses its own."""
    name = hint.__name__
    if lookup(name) is not hint:
        return None
    if issubclass(hint, enum.Enum):
        return {"choice": [f"{name}.{member.name}" for member in hint]}
    if hasattr(hint, "__dataclass_fields__") or hasattr(hint, "_fields"):
        fields = inspect.signature(hint).parameters.values()
        shapes = [hinted_shape("object" if f.annotation is f.empty else f.annotation, depth + 2) for f in fields]
        return {"record": [name, list(zip([field.name for field in fields], shapes))]}
    return None


def export(send: Send, entry: str) -> None:
    """Send what each global name that the entry leads to is bound to right now."""
    definitions = {
        min((node.lineno for node in definition.decorator_list), default=definition.lineno): definition
        for definition in ast.parse(Loaded.source).body
        if isinstance(definition, ast.FunctionDef)
    }
    namespace = vars(Loaded.module)
    names: dict[str, object] = {}
    pending = [entry]
    try:
        while pending:
            name = pending.pop()
            if name in names:
                continue
            value = namespace.get(name, vars(builtins).get(name, NotImplemented))
            names[name] = constant(value)
            if is_builtin(value, name):
                names[name] = {"builtin": name}
            elif type(value) is types.FunctionType and value.__globals__ is namespace:
                node = definitions.get(value.__code__.co_firstlineno)
                if node and is_plain(value.__code__, node):
                    names[name] = {"function": function(value, node)}
                    pending += [inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)]
        send(names)
    except RecursionError:
        send({})


def is_builtin(value: object, name: str) -> bool:
    """Look at the object itself, since the name may have been rebound, even in `builtins`."""
    native = isinstance(value, (type, types.BuiltinFunctionType))
    return native and (value.__module__, getattr(value, "__name__", None)) == ("builtins", name)


def is_plain(code: types.CodeType, node: ast.FunctionDef) -> bool:
    """Whether `code` came from `node`, and has nothing that changes a call's meaning without being run."""
    special = inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    declares = any(isinstance(inner, ast.Global) for inner in ast.walk(node))
    return node.name == code.co_name and code in Loaded.code.co_consts and not code.co_flags & special and not declares


def function(value: types.FunctionType, node: ast.FunctionDef) -> object:
    code = value.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = {**dict(zip(reversed(positional), reversed(value.__defaults__ or ()))), **(value.__kwdefaults__ or {})}
    return {
        "parameters": code.co_varnames[: code.co_argcount + code.co_kwonlyargcount],
        "positional": code.co_argcount,
        "positional_only": code.co_posonlyargcount,
        "defaults": {name: constant(default) for name, default in defaults.items()},
        "locals": code.co_varnames + code.co_cellvars,
        "body": syntax(node.body),
    }


def constant(value: object) -> object:
    if value is None:
        return "none"
    if type(value) is bool:
        return {"bool": value}
    if type(value) is int and value.bit_length() < 2000:
        return {"int": str(value)}
    if type(value) is str and value.isascii():
        return {"str": value}
    if type(value) is tuple and len(value) <= 1000:
        return {"tuple": [constant(item) for item in value]}
    return "opaque"


def syntax(node: object) -> object:
    if isinstance(node, list):
        return [syntax(item) for item in node]
    if isinstance(node, ast.Constant):
        return {"node": "Constant", "value": constant(node.value)}
    if isinstance(node, (ast.operator, ast.unaryop, ast.boolop, ast.cmpop)):
        return type(node).__name__
    if isinstance(node, ast.AST):
        return {"node": type(node).__name__, **{name: syntax(value) for name, value in ast.iter_fields(node)}}
    return node
