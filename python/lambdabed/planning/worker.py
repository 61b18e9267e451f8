"""Loads a planner's file and calls its function. The controller checks the answers, so each part of
one carries the place in the file that has given it."""

import json
import os
import random
import socket
import sys
import traceback
import types
from collections.abc import Callable, Iterable
from typing import Any

from .. import records, steering
from ..model import Model
from .network import Network

MAX_ERROR = 400  # characters; the traceback has the whole text
MAX_REPLY = 8 * 1024 * 1024  # bytes, as LB_CHANNEL_MAX_LINE


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def place(path: str, line: int | None) -> str:
    return _printable(f"{path}:{line}" if line else path)


def failure(where: str, cause: str) -> dict[str, Any]:
    cause = _printable(" ".join(cause.split())[:MAX_ERROR])
    return {"ok": False, "error": f"{where}: {cause}", "bad_input": True}


def print_into(path: str) -> None:
    with open(path, "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


class _Planner:
    model: Model
    function: Callable[..., Any]

    def __init__(self, path: str) -> None:
        self.path = path
        self.absolute = os.path.abspath(path)
        self.frame: types.FrameType | None = None  # of the latest call

    def _line_among(self, frames: Iterable[tuple[types.FrameType, int]]) -> int | None:
        return next((line for frame, line in frames if frame.f_code.co_filename == self.absolute),
                    None)

    def _here(self) -> str:
        return place(self.path, self._line_among(traceback.walk_stack(None)))

    def _last_line(self) -> int | None:
        """The line of the function's `return`, or of its `def` if it was never entered."""
        code = getattr(getattr(self, "function", None), "__code__", None)
        return self.frame.f_lineno if self.frame else code.co_firstlineno if code else None

    def load(self, request: dict[str, Any]) -> dict[str, Any]:
        self.model = records.decode(Model, request["topology"])
        random.seed(self.model.seed)
        sys.argv[:] = [self.path]
        sys.path.insert(0, os.path.dirname(os.path.realpath(self.path)))
        module = sys.modules["__planner__"] = types.ModuleType("__planner__")
        module.__file__ = self.absolute
        with open(self.path, "rb") as file:
            source = file.read()
        if b"\0" in source:
            return failure(place(self.path, 1), "the file is UTF-16, or no text; save it as UTF-8")
        exec(compile(source, self.absolute, "exec"), vars(module))
        if not callable(getattr(module, "plan", None)):
            return failure(place(self.path, 1), "the file must define plan(network, demand)")
        self.function = module.plan
        return {"ok": True}

    def log(self, request: dict[str, Any]) -> dict[str, Any]:
        print_into(request["path"])
        return {"ok": True}

    def _note_frame(self, frame: types.FrameType, *_: object) -> None:
        if frame.f_code.co_filename == self.absolute:
            self.frame = frame
            sys.settrace(None)

    def plan(self, request: dict[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = {"ok": True}

        def set_part(name: str, value: Any) -> None:
            reply[name] = {"value": value, "place": self._here()}

        network = Network(self.model, request, set_part)
        demand = network.demand()
        self.frame = None
        sys.settrace(self._note_frame)
        pairs = self.function(network, demand)
        if pairs is None and "schedule" not in reply:
            raise TypeError("plan() has returned None; return pairs of names, [] for no circuits, "
                            "or network.circuits to keep them")
        circuits = steering.pairs_json(() if pairs is None else pairs)
        sys.settrace(None)
        reply["circuits"] = {"value": circuits, "place": place(self.path, self._last_line())}
        if len(json.dumps(reply, allow_nan=False)) > MAX_REPLY:
            raise ValueError("the answer takes more than 8 MiB; give fewer routes or matchings")
        return reply

    def explain(self, error: BaseException) -> dict[str, Any]:
        """Prints the traceback from the user's first frame on, if it has one."""
        sys.settrace(None)
        if isinstance(error, SyntaxError) and error.filename == self.absolute:
            return failure(place(self.path, error.lineno), f"{type(error).__name__}: {error.msg}")
        first = error.__traceback__
        while first and first.tb_frame.f_code.co_filename != self.absolute:
            first = first.tb_next
        if first:
            traceback.print_exception(type(error), error, first)
        line = self._line_among(reversed(list(traceback.walk_tb(first)))) or self._last_line()
        return failure(place(self.path, line), f"{type(error).__name__}: {error}".rstrip(": "))


def serve(path: str, runner: socket.socket) -> None:
    planner = _Planner(path)
    operations = {"load": planner.load, "log": planner.log, "plan": planner.plan}
    for line in runner.makefile("rb"):
        request = json.loads(line)
        try:
            reply = operations[request["op"]](request)
        except BaseException as error:  # sys.exit() is a failure too
            reply = planner.explain(error)
        runner.sendall(json.dumps(reply).encode() + b"\n")
