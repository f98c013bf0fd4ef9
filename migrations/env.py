"""Alembic's entry point. `Store.upgrade` hands it a connection that is locked and inside a transaction."""

from alembic import context

from buildimpact.store.database.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
context.run_migrations()
