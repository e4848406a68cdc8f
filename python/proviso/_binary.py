"""Finds the `proviso` program."""

import functools
import os
from importlib import metadata


@functools.cache
def find_binary() -> str:
    """Return the program that `PROVISO` names, or else the one that was installed with this module."""
    if chosen := os.environ.get("PROVISO"):
        return chosen
    for file in metadata.files("proviso") or ():
        if file.name in ("proviso", "proviso.exe"):
            return str(file.locate())
    raise FileNotFoundError("the proviso package was installed without its program")
