"""`buildimpact db`: upgrade, prune, export and import."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from buildimpact.render.document import Table, as_text, printable
from buildimpact.render.numbers import count, counted
from buildimpact.settings import DATABASE_SETTINGS, load_settings

if TYPE_CHECKING:
    from buildimpact.store.store import Store

_FILE = click.Path(dir_okay=False, path_type=Path)


@contextmanager
def configured_store() -> Iterator["Store"]:
    from buildimpact.store.database.connections import without_deadline
    from buildimpact.store.store import Store

    settings = load_settings(os.environ, DATABASE_SETTINGS)
    with Store.configured(settings) as store, without_deadline():
        yield store


@click.group()
def db() -> None:
    """Upgrade, prune, export or import the database that BUILDIMPACT_DATABASE_URL names."""


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to this release."""
    with configured_store() as store:
        state = "is now up to date" if store.upgrade() else "was already up to date"
        click.echo(printable(f"The database {store.database.name} {state}."))


@db.command()
@click.option(
    "--older-than",
    type=click.IntRange(0, 100_000),
    metavar="DAYS",
    help="Delete only commits that were made more than DAYS days ago.",
)
@click.option(
    "--branch", multiple=True, metavar="GLOB", help="Delete only from the branches that match. Repeatable."
)
@click.option(
    "--keep-branch", multiple=True, metavar="GLOB", help="Keep the branches that match. Repeatable."
)
@click.option("--project", metavar="NAME", help="Delete only in this project.")
@click.option("--variant", metavar="NAME", help="Delete only in this variant.")
@click.option("--dry-run", is_flag=True, help="Show what would be deleted, and delete nothing.")
def prune(
    older_than: int | None,
    branch: tuple[str, ...],
    keep_branch: tuple[str, ...],
    project: str | None,
    variant: str | None,
    dry_run: bool,
) -> None:
    """Delete commits by age and branch.

    A commit is deleted if it meets every condition given. Without --branch, the default branch's newest
    commit is kept. Background jobs that finished over a day ago are deleted too.

    \b
    Examples:
      buildimpact db prune --older-than 30 --branch 'pull/*' --dry-run
    """
    from buildimpact.store.commits import pruning
    from buildimpact.store.jobs import KEEP_FINISHED

    now = datetime.now(UTC)
    selection = pruning.Selection(
        before=None if older_than is None else now - timedelta(days=older_than),
        branches=branch,
        keep_branches=keep_branch,
        project=project,
        variant=variant,
    )
    with configured_store() as store:
        store.check()
        pruned = list(pruning.prune(store, selection, dry_run=dry_run))
        jobs = store.jobs.prune(now - KEEP_FINISHED, dry_run=dry_run)
    commits = counted(sum(each.commits for each in pruned), "commit")
    title = f"{'Would delete' if dry_run else 'Deleted'} {commits} and {counted(jobs, 'finished job')}"
    rows = [(each.project, each.variant, each.branch, count(each.commits)) for each in pruned]
    table = Table(title, ("Project", "Variant", "Branch", ">Commits"), rows)
    click.echo(as_text([table]).rstrip() or title)


@db.command()
@click.argument("file", type=_FILE)
def export(file: Path) -> None:
    """Write all projects, commits and tokens to FILE. The service may keep running."""
    from buildimpact.store.transfer import export_database

    with configured_store() as store:
        store.check()
        click.echo(printable(f"Exported {_summary(export_database(store, file))} to {file}."))


@db.command("import")
@click.argument("file", type=_FILE)
@click.option("--replace", is_flag=True, help="Overwrite commits that are stored with other content.")
def import_(file: Path, replace: bool) -> None:
    """Add the export in FILE to the database. If that fails, nothing is changed."""
    from buildimpact.store.transfer import import_database

    with configured_store() as store:
        store.prepare()
        click.echo(
            printable(f"Imported {_summary(import_database(store, file, replace=replace))} from {file}.")
        )


def _summary(counts: Counter[str]) -> str:
    kinds = ("project", "commit", "token", "job") if counts["job"] else ("project", "commit", "token")
    *first, last = (counted(counts[kind], kind) for kind in kinds)
    return f"{', '.join(first)} and {last}"
