"""Export a whole database, and import it into another of either kind."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from buildimpact.errors import InputError
from buildimpact.model.codec.difference import EMPTY, difference
from buildimpact.model.codec.framing import DamagedError
from buildimpact.model.codec.patching import patched
from buildimpact.model.history.commit import Commit
from buildimpact.schemas.history import Project
from buildimpact.store import jobs, projects, tokens
from buildimpact.store.commits import figures
from buildimpact.store.commits.batch import Batch
from buildimpact.store.commits.history import History
from buildimpact.store.commits.writer import Replace, Writer
from buildimpact.store.database import tables
from buildimpact.store.database.connections import insert_missing
from buildimpact.store.export_file import (
    CommitRecord,
    JobRecord,
    ProjectRecord,
    Record,
    TokenRecord,
    VariantRecord,
    damaged,
    read_records,
    write_records,
)
from buildimpact.store.store import Store


def export_database(store: Store, path: Path) -> Counter[str]:
    """Write one consistent state while uploads go on, and count its records by kind."""
    if store.database.file and path.resolve() == store.database.file.resolve():
        raise InputError(f"{path} is the database itself", hint="Export to another file.")
    counts: Counter[str] = Counter()
    with store.database.reading() as connection:
        write_records(path, _counted(_records(store, connection), counts))
    return counts


def _counted(records: Iterator[Record], counts: Counter[str]) -> Iterator[Record]:
    for record in records:
        counts[str(record.__struct_config__.tag)] += 1
        yield record


def _records(store: Store, connection: Connection) -> Iterator[Record]:
    for project in projects.listed(connection):
        yield ProjectRecord(**{field: getattr(project, field) for field in ProjectRecord.__struct_fields__})
        for variant in project.variants:
            yield VariantRecord(project.name, variant.name, variant.last_received_at)
            history, previous = History(connection, project.name, variant.name), EMPTY
            for stored in history.in_order_of_arrival():
                snapshot = history.load(store.cache, stored.commit.id)
                yield CommitRecord(
                    commit=msgspec.json.encode(stored.commit),
                    received_at=stored.received_at,
                    graph=difference(previous, snapshot),
                    seconds=dict(snapshot.seconds),
                    figures=figures.columns(stored.figures)["figures"],
                )
                previous = snapshot
    for token, digest in tokens.with_digests(connection):
        yield TokenRecord(token, digest)
    # Each of these is an upload that was acknowledged.
    for job in jobs.unfinished(connection):
        yield JobRecord(job, jobs.payload_of(connection, job.id))


def import_database(store: Store, path: Path, *, replace: bool = False) -> Counter[str]:
    """Add a file's records in one transaction, and count them by kind. Safe to repeat.

    Projects and tokens that exist stay as they are. A commit that exists with other content raises
    ConflictError, unless `replace`.
    """
    counts: Counter[str] = Counter()
    with store.database.writing() as connection:
        variant = None
        for record in _counted(read_records(path), counts):
            if isinstance(record, CommitRecord):
                if variant is None:
                    raise damaged(path, "a commit belongs to no variant")
                variant.add(record, path)
                continue
            if variant:
                variant.finish()
                variant = None
            if isinstance(record, VariantRecord):
                variant = _VariantImport(store, connection, record, "anything" if replace else "nothing")
            else:
                _add(connection, record)
        if variant:
            variant.finish()
    return counts


def _add(connection: Connection, record: ProjectRecord | TokenRecord | JobRecord) -> None:
    if isinstance(record, ProjectRecord):
        projects.create(connection, Project(**msgspec.structs.asdict(record)))
    elif isinstance(record, TokenRecord):
        row = msgspec.structs.asdict(record.token) | {"digest": record.digest}
        connection.execute(insert_missing(connection, tables.tokens), row)
    else:
        jobs.enqueue(connection, record.job, record.payload)


class _VariantImport:
    def __init__(self, store: Store, connection: Connection, record: VariantRecord, replace: Replace) -> None:
        self._writer = Writer.creating(connection, store.cache, record.project, record.name)
        self._record = record
        self._replace = replace
        # Figures hold only among the commits that they were computed with.
        self._alone = not self._writer.history.variant_id
        self._figures: dict[str, bytes] = {}
        self._previous = EMPTY
        self._batch = Batch(None)

    def add(self, record: CommitRecord, path: Path) -> None:
        try:
            commit = msgspec.json.decode(record.commit, type=Commit)
            self._previous = patched(self._previous, [record.graph])
        except (DamagedError, msgspec.DecodeError) as error:
            raise damaged(path, error) from error
        if not self._batch.has_room_for(commit):
            self._writer.write(self._batch, self._replace)
            self._batch = Batch(self._batch.last)
        snapshot = dataclasses.replace(self._previous, seconds=record.seconds)
        self._batch.add(commit, snapshot, None, record.received_at)
        # The first release computed figures against the base, and not against the parent.
        if self._alone and record.figures and not commit.has_other_base:
            self._figures[commit.id] = record.figures

    def finish(self) -> None:
        self._writer.write(self._batch, self._replace)
        # Last, since a parent that arrived after its child would have dropped the child's.
        self._writer.fill_in_figures({name: figures.decode(blob) for name, blob in self._figures.items()})
        if self._alone:
            mine = tables.variants.update().where(tables.variants.c.id == self._writer.history.variant_id)
            self._writer.connection.execute(mine.values(last_received_at=self._record.last_received_at))
