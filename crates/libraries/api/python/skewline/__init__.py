"""Regions, markers and counters for programs that Skewline measures.

Outside `skewline run` nothing is recorded, and nothing more is needed.

    with skewline.region("assemble"):
        ...

    @skewline.region("solve")
    def solve() -> None: ...
"""

import ctypes
import functools
import inspect
import struct
import sys
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_size_t, c_uint32, c_uint64
from typing import Any, Literal, ParamSpec, TypeVar, cast

__all__ = ["Counter", "mark", "name_thread", "pause", "region", "resume"]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# These calls keep the interpreter's lock: giving it up would let another thread run in their place.
_TEXT = (c_char_p, c_size_t)
_TakesText = PYFUNCTYPE(None, *_TEXT)


class _Table(ctypes.Structure):
    """The start of the table in skewline.h."""

    _fields_ = (
        ("begin", _TakesText),
        ("end", _TakesText),
        ("mark", _TakesText),
        ("name_thread", _TakesText),
        ("set_paused", PYFUNCTYPE(None, c_int)),
        ("counter", PYFUNCTYPE(c_uint32, *_TEXT, *_TEXT, *_TEXT, c_uint32)),
        ("record", PYFUNCTYPE(None, c_uint32, c_uint32, c_uint64)),
    )


def _find_table() -> _Table | None:
    if sys.platform != "linux":
        return None
    try:
        return _Table.in_dll(ctypes.CDLL(None), "skewline_api_1")
    except (OSError, ValueError):
        return None


_table = _find_table()

_TYPES = {float: 0, int: 1}
_MODES = {"absolute": 0, "accumulated": 4}
_INTERVALS = {"point": 0, "from-start": 16, "since-last": 32, "until-next": 48}


def _text(text: str) -> tuple[bytes, int]:
    """Also runs without Skewline, so that a wrong argument fails there too."""
    if not isinstance(text, str):
        raise TypeError(
            f"a name, unit or group must be a str, not {type(text).__name__}"
        )
    encoded = text.encode(errors="backslashreplace")
    return encoded, len(encoded)


class region:
    """A region of the calling thread, as a context manager or a decorator.

    Regions with the same name are the same. One object may be used again, nested, and in any thread.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _text(name)

    def __enter__(self) -> None:
        if _table is not None:
            _table.begin(*self._name)

    def __exit__(self, *exception: object) -> None:
        if _table is not None:
            _table.end(*self._name)

    def __call__(
        self, function: Callable[_Parameters, _Result]
    ) -> Callable[_Parameters, _Result]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(
            function
        ):
            raise TypeError(
                "a call of a generator runs none of it; use `with` inside it"
            )
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Any, type(function)(self(function.__func__)))  # type: ignore[no-any-return]

        # It wraps without Skewline too, so that the program behaves the same.
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await cast(Any, function(*arguments, **keywords))

        wrapper = await_call if inspect.iscoroutinefunction(function) else call
        return cast(Callable[_Parameters, _Result], functools.wraps(function)(wrapper))


def mark(name: str) -> None:
    """Records that the calling thread has reached a point."""
    text = _text(name)
    if _table is not None:
        _table.mark(*text)


def name_thread(name: str) -> None:
    """Names the calling thread in reports."""
    text = _text(name)
    if _table is not None:
        _table.name_thread(*text)


def pause() -> None:
    """Stops recording all but MPI calls, in all threads of the process. Pauses do not nest."""
    if _table is not None:
        _table.set_paused(1)


def resume() -> None:
    """Ends a pause."""
    if _table is not None:
        _table.set_paused(0)


def _choose(what: str, choices: dict[Any, int], chosen: object) -> int:
    if chosen not in choices:
        raise ValueError(f"{what} must be one of {list(choices)}, not {chosen!r}")
    return choices[chosen]


class Counter:
    """A counter, of which each thread has its own values. Defining it again gives the same one.

    An absolute counter is a level, and an accumulated one an amount that has a total. `interval` is
    the time that a value stands for. With `value_type=int`, values are exact in 64 bits with a sign.
    """

    __slots__ = ("_definition", "_id", "_is_whole")

    def __init__(
        self,
        name: str,
        *,
        unit: str = "",
        group: str = "",
        value_type: type[float] | type[int] = float,
        mode: Literal["absolute", "accumulated"] = "absolute",
        interval: Literal["point", "from-start", "since-last", "until-next"] = "point",
    ) -> None:
        flags = _choose("value_type", _TYPES, value_type)
        flags |= _choose("mode", _MODES, mode) | _choose(
            "interval", _INTERVALS, interval
        )
        self.__setstate__((*_text(name), *_text(unit), *_text(group), flags))

    # An id means nothing in another process, so a pickled counter is defined anew.
    def __getstate__(self) -> tuple[Any, ...]:
        return self._definition

    def __setstate__(self, definition: tuple[Any, ...]) -> None:
        self._definition = definition
        self._is_whole = bool(definition[-1] & _TYPES[int])
        self._id = 0 if _table is None else _table.counter(*definition)

    def record(self, value: float) -> None:
        """The counter has this value now, in the calling thread."""
        packed = (
            struct.pack("q", int(value)) if self._is_whole else struct.pack("d", value)
        )
        if _table is not None:
            _table.record(
                self._id, self._is_whole, int.from_bytes(packed, sys.byteorder)
            )
