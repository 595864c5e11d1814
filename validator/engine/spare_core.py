"""Work done ahead on a spare core, by a copy of this process that nobody waits for.

Most tests hold Python's lock, so threads cannot share them out. The copy takes the work from its far end, and what it
has not finished in time is simply done here. So it may be slow, stuck or killed, and no answer changes.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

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


@contextmanager
def done_ahead(jobs: Jobs | None) -> Iterator[Callable[[Hashable], Any]]:
    """Gives a job's answer if it is there, and otherwise None. Enter it before starting threads, and only on Linux."""
    answers: dict[Hashable, Any] = {}
    if jobs is None:
        yield answers.get
        return
    asked: set[Hashable] = set()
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
                key, answers[key] = receiver.recv()
                if key in asked:
                    stop()

    def answer(key: Hashable) -> Any:
        asked.add(key)
        if key in answers:
            stop()
        return answers.get(key)

    with sender, suppress(OSError):  # such as a limit on processes
        copy.start()
    Thread(target=collect, daemon=True).start()
    try:
        yield answer
    finally:
        stop()
