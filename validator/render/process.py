"""Rendering in a process of its own: to load its libraries on another core, or to limit a team's templates."""

from __future__ import annotations

import atexit
import faulthandler
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from validator.errors import InputError

BYTES = 2**30
Result = TypeVar("Result")
_waiting: list[subprocess.Popen[bytes]] = []


def warm_up() -> None:
    """Start the process that `in_warm_process` will use. It loads the renderers while this one measures."""
    child = _start("warm", errors=subprocess.DEVNULL)
    atexit.register(child.kill)
    _waiting.append(child)


def is_warm() -> bool:
    return bool(_waiting)


def in_warm_process(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """Begins the call, and gives a function that waits for its result. If the process crashes, it is made here."""
    child = _waiting.pop()
    assert child.stdin
    with suppress(OSError):
        child.stdin.write(pickle.dumps((function, arguments, None)))
        child.stdin.flush()

    def result() -> Result:
        with suppress(ChildProcessError):
            return cast(Result, _answer(child))
        return function(*arguments)

    return result


def within_limits(seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """Raises TimeoutError after `seconds`. On Linux, raises MemoryError where the function needs over BYTES.

    jinja2's sandbox decides what a template can reach, but not how long it runs or how much it builds, and only a
    process can be stopped in the middle of one huge multiplication.
    """
    return cast(Result, _answer(_start(), pickle.dumps((function, arguments, seconds))))


def _start(*options: str, errors: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
    # With -P and our own path, no module is taken from the folder under review.
    command = [sys.executable, "-P", "-m", "validator.render.process", *options]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment)


def _answer(child: subprocess.Popen[bytes], question: bytes | None = None) -> Any:
    answer, errors = child.communicate(question)
    if child.returncode:
        said = (errors or b"").decode(errors="replace")
        raise TimeoutError if "Timeout (" in said else ChildProcessError(said[-2000:])
    result = pickle.loads(answer)
    if isinstance(result, InputError | MemoryError):
        raise result
    return result


def _limit(seconds: float) -> None:
    faulthandler.dump_traceback_later(seconds, exit=True)
    if sys.platform == "linux":
        import resource

        wanted = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + BYTES
        allowed, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= allowed < wanted:
            resource.setrlimit(resource.RLIMIT_AS, (wanted, ceiling))


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    if "warm" in sys.argv:
        gc.disable()  # for a process that makes one report
        import_module("validator.render.html").prepare()
    function, arguments, seconds = pickle.load(sys.stdin.buffer)  # which imports, so the limits come after
    if seconds:
        _limit(seconds)
    try:
        result = function(*arguments)
    except (InputError, MemoryError) as refusal:
        result = refusal
    pickle.dump(result, answers)
    answers.flush()
    os._exit(0)  # the caller is waiting, and there is nothing to tidy up


if __name__ == "__main__":
    _serve()
