"""Values as text that is equal exactly when a caller could not tell them apart.

Unlike `==`, it tells 1 from True, equates NaNs, and works across processes.
"""

from __future__ import annotations

import enum
import itertools
import numbers
import types
import zlib
from collections.abc import Collection, Iterator, Mapping

ITERATOR_ITEMS = 1000
LONGEST = 300


class Opaque(Exception):
    """The value, such as a function, shows nothing that can be compared."""


def snapshot(value: object) -> str:
    text = spell(value, set())
    if len(text) <= LONGEST:
        return text
    return f"{text[:LONGEST]}... ({len(text)} characters, CRC {zlib.crc32(ascii(text).encode()):08x})"


def settle(value: object) -> object:
    """Run what an `async def` returned."""
    if not isinstance(value, (types.CoroutineType, types.AsyncGeneratorType)):
        return value
    import asyncio

    async def drain(generator: types.AsyncGeneratorType[object, None]) -> Iterator[object]:
        items = []
        async for item in generator:
            items.append(item)
            if len(items) == ITERATOR_ITEMS:
                break
        return iter(items)

    return asyncio.run(value if isinstance(value, types.CoroutineType) else drain(value))


def spell(value: object, enclosing: set[int]) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name or value.value}"
    if value is None or isinstance(value, (bool, str, bytes, bytearray)):
        return repr(value)
    if isinstance(value, int):
        return str(value) if value.bit_length() < 2000 else hex(value)
    if isinstance(value, (float, complex)):
        return str(value + 0.0)  # Turns -0.0 into 0.0, which it equals.
    if id(value) in enclosing:
        return "..."
    enclosing.add(id(value))
    try:
        return spell_compound(value, enclosing)
    finally:
        enclosing.remove(id(value))


def spell_compound(value: object, enclosing: set[int]) -> str:
    def each(items: Collection[object]) -> list[str]:
        return [spell(item, enclosing) for item in items]

    kind = type(value)
    if isinstance(value, list):
        return f"[{', '.join(each(value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    if isinstance(value, (set, frozenset)):
        return f"{{{', '.join(sorted(each(value)))}}}" if value else "set()"
    if isinstance(value, Mapping):
        return f"{{{', '.join(sorted(map(': '.join, zip(each(value.keys()), each(value.values())))))}}}"
    if isinstance(value, Iterator):
        return f"iter({spell(list(itertools.islice(value, ITERATOR_ITEMS)), enclosing)})"
    if isinstance(value, type):
        return value.__qualname__
    if callable(value):
        raise Opaque(kind.__name__)
    if hasattr(value, "tolist"):  # An array's repr leaves items out.
        return f"{kind.__name__}({spell(value.tolist(), enclosing)})"
    if isinstance(value, numbers.Number) and hasattr(value, "as_integer_ratio"):
        finite = getattr(value, "is_finite", lambda: True)()
        return f"{kind.__name__}{spell(value.as_integer_ratio(), enclosing)}" if finite else repr(value)
    if isinstance(value, Collection):
        return f"{kind.__name__}({spell(list(value), enclosing)})"
    names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
    public = sorted(name for name in names if not name.startswith("_") and hasattr(value, name))
    if public and not isinstance(value, BaseException):
        return f"{kind.__name__}({', '.join(f'{name}={spell(getattr(value, name), enclosing)}' for name in public)})"
    if repr(value) == object.__repr__(value):
        raise Opaque(kind.__name__)
    return repr(value)
