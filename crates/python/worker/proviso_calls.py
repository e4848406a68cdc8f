"""Calls the entry on inputs that are given as source text."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from types import FunctionType

from proviso_module import Loaded, Send, describe, lookup
from proviso_snapshot import Opaque, settle, snapshot

IMMUTABLE = (int, float, str, bytes, type(None))


class Slow(BaseException):
    """Remembers that it was raised, in case the user's code swallows it."""

    raised = False


def interrupt(*_: object) -> None:
    Slow.raised = True
    raise Slow


def bound(entry: str) -> Callable[..., object]:
    """Return the entry. A method gets a new instance, made without arguments."""
    owner_name, _, name = entry.rpartition(".")
    owner, target = lookup(owner_name), lookup(entry)
    if isinstance(owner, type) and any(isinstance(vars(base).get(name), FunctionType) for base in owner.__mro__):
        target = getattr(owner(), name)
    assert callable(target)
    return target


def pack(*args: object, **kwargs: object) -> tuple[tuple[object, ...], dict[str, object]]:
    return args, kwargs


def observe(entry: str, arguments: str) -> object:
    try:
        function = bound(entry)
        args, kwargs = eval(f"__pack__({arguments})", vars(Loaded.module), {"__pack__": pack})
    except Exception as error:
        return {"invalid": describe(error)}
    started = time.process_time()
    try:
        value = settle(function(*args, **kwargs))
    except BaseException as error:
        return {"raised": describe(error)}
    try:
        shown = snapshot(value)
        mutable = [item for item in (*args, *kwargs.values()) if not isinstance(item, IMMUTABLE) and not callable(item)]
        after = ", ".join(map(snapshot, mutable))
    except Opaque as kind:
        return {"opaque": str(kind)}
    except RecursionError:
        return {"opaque": "deeply nested value"}
    except BaseException as error:  # A generator runs only now.
        return {"raised": describe(error)}
    seconds = time.process_time() - started
    return {"returned": {"value": shown, "kind": type(value).__name__, "arguments": after, "seconds": seconds}}


def call(send: Send, entry: str, inputs: list[str], limit: float) -> None:
    """Reply once per input. Stop after one that takes over `limit` seconds of processor time."""
    signal.signal(signal.SIGPROF, interrupt)
    Slow.raised = False
    for arguments in inputs:
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, limit, limit)
                seen = observe(entry, arguments)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except Slow:
            pass
        if Slow.raised:
            send("slow")
            return
        send(seen)
