"""Loads the module under check."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType

Send = Callable[[object], None]


class Loaded:
    module: ModuleType
    code: CodeType
    source: bytes


class Loader(importlib.machinery.SourceFileLoader):
    """Compiles from source: a cached .pyc can miss an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return Loaded.code

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name != self.name:
            return None
        return importlib.util.spec_from_file_location(name, self.path, loader=self)


def ping(send: Send) -> None:
    """Tell that the worker has finished its own imports."""


def load(send: Send, path: str | None, text: str | None, entry: str | None) -> None:
    try:
        if path is None:
            name, folder, path = "candidate", os.getcwd(), "<stdin>"
            Loaded.source = (text or "").encode()
        else:
            path = os.path.abspath(path)
            name, folder = locate(path)
            with open(path, "rb") as file:
                Loaded.source = file.read()
        Loaded.code = compile(Loaded.source, path, "exec", dont_inherit=True, optimize=0)
        sys.path.insert(0, folder)
        sys.argv = [path]
        sys.meta_path.insert(0, Loader(name, path))
        sys.modules.pop(name, None)
        Loaded.module = importlib.import_module(name)
    except BaseException as error:
        send({"failed": describe(error)})
    else:
        send("loaded" if entry is None or callable(lookup(entry)) else "no-entry")


def locate(path: str) -> tuple[str, str]:
    """Return the module's name, and the folder that it is imported from."""
    folder, file = os.path.split(path)
    parts = [] if file == "__init__.py" else [os.path.splitext(file)[0].replace(".", "_")]
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    return ".".join(part for part in parts if part != "__main__") or "candidate", folder


def lookup(name: str) -> object:
    found: object = Loaded.module
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def own_code(target: object) -> CodeType | None:
    """Return the code behind a function, method or property of this module, through its wrappers."""
    for _ in range(32):
        for link in "fget", "__func__", "__wrapped__":
            if not isinstance(target, type) and hasattr(target, link):
                target = getattr(target, link)
                break
        else:
            break
    if isinstance(target, FunctionType) and target.__code__.co_filename == Loaded.code.co_filename:
        return target.__code__
    return None


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def describe(error: BaseException) -> dict[str, object]:
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    file = innermost.tb_frame.f_code.co_filename if innermost else ""
    try:
        message = str(error)[:300]
    except Exception:
        message = ""
    return {
        "name": type(error).__name__,
        "message": message,
        "in_test": file.startswith(("<doctest ", "<test>")),
    }
