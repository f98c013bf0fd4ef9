"""`buildimpact token`: create, list and revoke access tokens."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from buildimpact.cli.commands.db import configured_store
from buildimpact.model.history.names import checked_name
from buildimpact.render.document import Table, as_text, printable

if TYPE_CHECKING:
    from buildimpact.store.tokens import Scope


@click.group()
def token() -> None:
    """Manage the service's access tokens, in its database."""


@token.command()
@click.option(
    "--project",
    metavar="NAME",
    help="The project that the token is for, which need not exist yet. "
    "Leave it out for an admin of all projects.",
)
@click.option(
    "--scope",
    type=click.Choice(["read", "write", "admin"], case_sensitive=False),
    required=True,
    help="write may also upload, and admin may also change or delete the project.",
)
@click.option("--label", metavar="TEXT", help="What the token is for, shown by `token list`.")
def create(project: str | None, scope: "Scope", label: str | None) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    if project is not None:
        checked_name(project, "project")
    with configured_store() as store:
        store.prepare()
        made, secret = store.tokens.create(project, scope, label)
    click.echo(secret)
    covered = "all projects" if project is None else f"project {project}"
    click.echo(printable(f"Created {scope} token {made.id} for {covered}. It is shown only once."), err=True)


@token.command("list")
@click.option("--project", metavar="NAME", help="List only this project's tokens.")
def list_(project: str | None) -> None:
    """List the tokens by their ids. The tokens themselves are not stored."""
    with configured_store() as store:
        store.prepare()
        tokens = store.tokens.list(project)
    rows = [
        (
            each.id,
            each.project or "(all)",
            each.scope,
            each.label,
            _day(each.created_at),
            _day(each.revoked_at),
        )
        for each in tokens
    ]
    table = Table("Tokens", ("Id", "Project", "Scope", "Label", "Created", "Revoked"), rows)
    click.echo(as_text([table]).rstrip() or "There are no tokens.")


@token.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Revoke a token, with immediate effect. ID is from `token list`, or the token itself."""
    with configured_store() as store:
        store.prepare()
        click.echo(f"Revoked token {store.tokens.revoke(token_id.strip()).id}.")


def _day(moment: datetime | None) -> str | None:
    return moment.date().isoformat() if moment else None
