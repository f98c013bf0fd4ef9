"""Lex many files at once, on several cores when there are enough to repay starting them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from buildimpact.errors import InputError
from buildimpact.inputs.scan.lexing import Lexed, Lexer, lex
from buildimpact.sources.git.objects import Entry, read_blobs
from buildimpact.sources.git.repository import Repository

# Lexes the entries, which are given by path, and answers in their order.
Loader = Callable[[Mapping[str, Entry]], Iterable[Lexed]]

_BATCH_FILES = 1000
_MAX_PROCESSES = 8

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


def load(repository: Repository | None, entries: Mapping[str, Entry], lexer: Lexer = lex) -> Iterable[Lexed]:
    """A `Loader` for files on disk and blobs."""
    wanted = list(entries.values())
    if len(wanted) < 3 * _BATCH_FILES:
        return lex_entries(repository, wanted, lexer)
    batches = [wanted[start : start + _BATCH_FILES] for start in range(0, len(wanted), _BATCH_FILES)]
    # Sharing one string for each spelling across batches saves a tenth of the memory.
    return (
        Lexed(size_bytes, tuple(map(sys.intern, spellings)), lines, directives)
        for batch in in_processes(partial(lex_entries, repository, lexer=lexer), batches)
        for size_bytes, spellings, lines, directives in batch
    )


def load_checked_out(
    repository: Repository | None, entries: Mapping[str, Entry], lexer: Lexer = lex
) -> Iterable[Lexed]:
    """As `load`, for a working tree: a file is read faster than its blob, which only a sparse one needs."""
    if not repository:
        return load(None, entries, lexer)
    folder = os.fspath(repository.folder)
    located = dict(entries)
    for path, entry in entries.items():
        if entry.kind == "blob" and os.access(location := f"{folder}/{path}", os.R_OK):
            located[path] = Entry("file", location)
    return load(repository, located, lexer)


def lex_entries(repository: Repository | None, entries: Sequence[Entry], lexer: Lexer = lex) -> list[Lexed]:
    ids = list({entry.content: None for entry in entries if entry.kind == "blob"})
    blobs = dict(zip(ids, map(lexer, read_blobs(repository, ids)), strict=True)) if repository else {}
    return [blobs[content] if kind == "blob" else _lex_file(content, lexer) for kind, content in entries]


def in_processes(
    work: Callable[[_Batch], _Result], batches: Sequence[_Batch], at_most: int = _MAX_PROCESSES
) -> Iterator[_Result]:
    """Each batch's result, in order. The processes stay a few batches ahead of the caller."""
    from concurrent.futures import ProcessPoolExecutor

    processes = min(at_most, os.cpu_count() or 1, len(batches))
    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        running = []
        for batch in batches:
            running.append(pool.submit(work, batch))
            if len(running) > 4 * processes:
                yield running.pop(0).result()
        while running:
            yield running.pop(0).result()
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that is killed."""
    import multiprocessing

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _lex_file(location: str, lexer: Lexer) -> Lexed:
    try:
        with open(location, "rb", buffering=0) as file:
            return lexer(file.readall())
    except OSError as error:
        raise InputError(
            f"{location}: {error.strerror}", hint="Make it readable, or list it under [paths] exclude."
        ) from error
