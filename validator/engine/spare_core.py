"""Work done ahead on a spare core, by a copy of this process that nothing depends on.

Most tests hold Python's lock, so threads cannot share them out. The copy takes the work from its far end, and what it
has not finished in time is simply done here. So it may be slow, stuck or killed, and no answer changes.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# The least wait where the two meet at a job that the copy has begun. Most jobs take less.
SECONDS_TO_FINISH = 0.5
# Gives each job with its key, last first.
Jobs = Callable[[], Iterable[tuple[Hashable, Callable[[], Any]]]]


def _end(copy: int) -> None:
    """With whatever a model started in it. Those processes get the chance to tidy up."""
    with suppress(OSError):
        os.killpg(copy, signal.SIGTERM)
    with suppress(OSError):
        os.kill(copy, signal.SIGKILL)


def _end_with_the_first_process() -> None:
    if first := multiprocessing.parent_process():
        first.join()
        _end(os.getpid())


def _work_ahead(jobs: Jobs, sender: Connection) -> None:
    try:
        os.setpgid(0, 0)
        Thread(target=_end_with_the_first_process, daemon=True).start()
        sys.stdout = sys.stderr = silence = open(os.devnull, "w")  # noqa: SIM115
        for stream in (1, 2):
            os.dup2(silence.fileno(), stream)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # the first to go if memory runs out
        for key, job in jobs():
            sender.send((key, None))
            sender.send((key, job()))
    finally:
        _end(os.getpid())  # The first process meets any error itself, and owns the report folder.


class Ahead(NamedTuple):
    """`answer` gives a job's answer if it is there, and otherwise None."""

    answer: Callable[[Hashable], Any] = lambda key: None
    is_working: Callable[[], bool] = lambda: False


@contextmanager
def done_ahead(jobs: Jobs | None, cores: int = 2) -> Iterator[Ahead]:
    """Enter it before starting threads, and only on Linux."""
    if jobs is None:
        yield Ahead()
        return
    answers: dict[Hashable, Any] = {}  # None for a job that has only begun
    begun: dict[Hashable, float] = {}
    asked: set[Hashable] = set()
    ended = Event()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    copy = context.Process(target=_work_ahead, args=(jobs, sender))

    def stop() -> None:
        if copy.pid and copy.is_alive():
            _end(copy.pid)

    # Once the two have met at a job, the copy would only repeat what is done.
    def collect() -> None:
        with receiver, suppress(EOFError, OSError):
            while True:
                key, found = receiver.recv()
                begun.setdefault(key, time.monotonic())
                answers[key] = found
                if key in asked:
                    break
        ended.set()
        stop()

    def answer(key: Hashable) -> Any:
        asked.add(key)
        if key in answers:
            # Starting again on every core is sooner only if more than this much of the job is left.
            worth_waiting = (time.monotonic() - begun[key]) / (cores - 1)
            ended.wait(max(SECONDS_TO_FINISH, worth_waiting) if answers[key] is None else 0)
            ended.set()
            stop()
        return answers.get(key)

    gc.freeze()  # or a search for garbage would write to every object, and the two could share no page of them
    with sender, suppress(OSError):  # such as a limit on processes
        copy.start()
    Thread(target=collect, daemon=True).start()
    try:
        yield Ahead(answer, lambda: not ended.is_set())
    finally:
        stop()
