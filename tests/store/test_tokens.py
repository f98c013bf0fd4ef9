import pytest

from buildimpact.errors import InputError, NotFoundError
from buildimpact.store.database import tables
from buildimpact.store.store import Store
from tests.store.stored import rows
from tests.support.tools import buildimpact


def test_a_token_is_verified_by_its_secret_which_is_not_stored(store):
    token, secret = store.tokens.create("not-yet-there", "write", "CI")

    assert store.tokens.verify(secret) == store.tokens.by_id(token.id) == token
    assert secret[3:] not in str(rows(store, tables.tokens))
    for wrong in ("", secret[:-1], token.id, rows(store, tables.tokens)[0].digest, "\0\udce9"):
        assert store.tokens.verify(wrong) is None


def test_a_token_revoked_elsewhere_stops_working_at_once_and_stays_listed(store, database_url):
    token, secret = store.tokens.create("p", "read")
    assert store.tokens.verify(secret)

    with Store(database_url) as other:
        revoked = other.tokens.revoke(token.id)

    assert store.tokens.verify(secret) is store.tokens.by_id(token.id) is None
    assert store.tokens.list("p") == [revoked] == [store.tokens.revoke(secret)]
    with pytest.raises(NotFoundError):
        store.tokens.revoke("unknown")


def test_only_an_admin_token_may_cover_all_projects(store):
    assert store.tokens.create(None, "admin")[0].project is None
    for project, scope in ((None, "write"), ("", "admin")):
        with pytest.raises(InputError):
            store.tokens.create(project, scope)


def test_a_secret_is_made_once_for_all_processes(store, database_url):
    with Store(database_url) as other:
        assert store.secret("cookie") == other.secret("cookie") != store.secret("other")


def test_no_token_is_made_for_a_project_that_no_url_could_name():
    done = buildimpact("token", "create", "--project", "team/engine", "--scope", "write")

    assert (done.returncode, done.stdout, "cannot name a project" in done.stderr) == (2, "", True)


def test_the_commands_show_a_secret_once_and_revoke_it_by_id(sqlite_url):
    env = {"BUILDIMPACT_DATABASE_URL": sqlite_url}
    created = buildimpact("token", "create", "--project", "engine", "--scope", "write", env=env)
    [secret] = created.stdout.splitlines()
    listed = buildimpact("token", "list", env=env).stdout

    with Store(sqlite_url) as store:
        token = store.tokens.verify(secret)
        assert token.id in listed and secret not in listed + created.stderr
        assert buildimpact("token", "revoke", token.id, env=env).returncode == 0
        assert store.tokens.verify(secret) is None
