"""`buildimpact serve`"""

import os
import sys

import click
import msgspec

from buildimpact.errors import InputError
from buildimpact.settings import ALL_SETTINGS, load_settings


@click.command()
@click.option("--host", help="The address to listen on. Normally 127.0.0.1.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port to listen on. Normally PORT, or 8000; 0 takes a free one.",
)
@click.option("--no-auth", is_flag=True, help="Ask for no tokens. This works only on a loopback address.")
def serve(host: str | None, port: int | None, no_auth: bool) -> None:
    """Run the API and the dashboard.

    A SQLite database is created or upgraded as needed. PostgreSQL needs `buildimpact db upgrade` first.
    """
    if sys.platform == "win32":
        raise InputError(
            "`serve` runs gunicorn, which does not run on Windows",
            hint="Use WSL, or give another WSGI server buildimpact.web.wsgi:create().",
        )
    flags = {name: value for name, value in (("host", host or None), ("port", port)) if value is not None}
    settings = msgspec.structs.replace(load_settings(os.environ, ALL_SETTINGS - flags.keys()), **flags)
    # Importing gunicorn fails unless this is a number, even when it is empty or another setting overrides it.
    os.environ["WEB_CONCURRENCY"] = str(settings.processes())
    from buildimpact.store.store import Store
    from buildimpact.web import server

    listener = server.listen(settings, no_auth=no_auth)
    with Store.configured(settings) as store:
        store.prepare()
        closed = not no_auth and all(token.revoked_at for token in store.tokens.list())
        click.echo(f"Serving {server.url_of(listener)} from {store.database.name}")
    if closed:
        click.echo("There is no token yet. Create one: buildimpact token create --project NAME --scope write")
    server.run(settings, listener, no_auth=no_auth)
