"""Notices when a function's global or enclosed variables change, since a trace has their values."""

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_MAX_ITEMS = 4096


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package in ("numpy", "scipy", "tilework") or package in sys.stdlib_module_names


def _is_same_number(a: object, b: object) -> bool:
    return type(a) is type(b) and isinstance(a, int | float | np.number) and bool(a == b)


class Captures:
    """Everything that some functions can reach by name, as it is now.

    That includes the items of lists, dictionaries and NumPy arrays, the attributes of objects and
    modules whose names any of the code mentions, and the same for the functions among all those.
    """

    def __init__(self, *roots: object) -> None:
        self._names = {"__call__", "__wrapped__"}
        known = 0
        while known < len(self._names):
            known = len(self._names)
            self._reads: list[tuple[Callable[..., object], tuple[Any, ...], object]] = []
            self._arrays: list[tuple[Any, bytes]] = []
            self._seen: dict[int, object] = {}
            self._visit(roots)

    def have_changed(self) -> bool:
        try:
            for read, arguments, value in self._reads:
                now = read(*arguments)
                if now is not value and not _is_same_number(now, value):
                    return True
        except (AttributeError, LookupError, ValueError):
            return True
        return bool(self._arrays) and any(a.tobytes() != contents for a, contents in self._arrays)

    def _watch(self, read: Callable[..., object], *arguments: object) -> None:
        # A variable may not have been assigned yet.
        with contextlib.suppress(AttributeError, ValueError):
            value = read(*arguments)
            self._reads.append((read, arguments, value))
            self._visit(value)

    def _visit(self, value: Any) -> None:  # noqa: ANN401
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            if not _is_library(value.__module__):
                self._visit_function(value)
        elif isinstance(value, types.MethodType):
            self._visit((value.__func__, value.__self__))
        elif isinstance(value, functools.partial):
            self._visit((value.func, value.args, value.keywords))
        elif isinstance(value, property):
            self._visit(value.fget)
        elif isinstance(value, np.ndarray):
            if value.size <= _MAX_ITEMS:
                self._arrays.append((value, value.tobytes()))
        elif isinstance(value, list | dict | tuple):
            if len(value) <= _MAX_ITEMS:
                self._visit_items(value)
        elif not (isinstance(value, types.ModuleType) and _is_library(value.__name__)):
            self._visit_attributes(value)

    def _visit_function(self, function: types.FunctionType) -> None:
        names = set(_names_in(function.__code__))
        self._names |= names
        for name in names & function.__globals__.keys():
            self._watch(function.__globals__.get, name)
        for cell in function.__closure__ or ():
            self._watch(getattr, cell, "cell_contents")
        self._visit((*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()))

    def _visit_items(self, items: Any) -> None:  # noqa: ANN401
        if isinstance(items, tuple):
            for item in items:
                self._visit(item)
            return
        self._watch(len, items)
        for key in items if isinstance(items, dict) else range(len(items)):
            self._watch(items.__getitem__, key)

    def _visit_attributes(self, owner: object) -> None:
        for holder in (owner, *type(owner).__mro__):
            for name in self._names & getattr(holder, "__dict__", {}).keys():
                stored = vars(holder)[name]
                # A method or a property is new at each read, so its code is visited instead.
                if hasattr(stored, "__get__") and not isinstance(
                    stored, types.MemberDescriptorType
                ):
                    self._visit(getattr(stored, "__func__", stored))
                else:
                    self._watch(getattr, owner, name)
