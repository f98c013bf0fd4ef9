"""Deleting a whole project."""

from buildimpact.store import projects
from buildimpact.store.commits.writer import Writer
from buildimpact.store.database import tables
from buildimpact.store.database.connections import without_deadline
from buildimpact.store.store import Store


def delete_project(store: Store, name: str) -> None:
    """Delete its settings, commits and jobs in one transaction. Its tokens stay, as before a first upload."""
    with without_deadline(), store.database.writing() as connection:
        projects.lock(connection, name)
        for variant in projects.named(connection, name).variants:
            writer = Writer(connection, store.cache, name, variant.name)
            writer.delete(list(writer.history.names()))
        connection.execute(tables.jobs.delete().where(tables.jobs.c.project == name))
        connection.execute(tables.projects.delete().where(tables.projects.c.name == name))
