import os
from pathlib import Path

import pytest

from buildimpact.errors import ConflictError, InputError
from buildimpact.model.history.commit import Commit
from buildimpact.store import export_file
from buildimpact.store.commits import batch
from buildimpact.store.store import Store
from buildimpact.store.transfer import export_database, import_database
from tests.store import sample
from tests.store.stored import assert_tidy, line_of, put, version
from tests.support.tools import buildimpact

DUMP = Path("history.dump")


@pytest.fixture
def source():
    """A filled database, exported to DUMP."""
    with Store("sqlite:///source.db") as store:
        store.upgrade()
        sample.fill(store)
        export_database(store, DUMP)
        yield store


def test_the_commands_move_sqlite_to_postgresql_and_back_whole(source, postgres_url, sqlite_url):
    source.put_many("p", "v", line_of(20))
    _, secret = source.tokens.create("p", "read")
    for url, command in [
        ("sqlite:///source.db", "export there.dump"),
        (postgres_url, "upgrade"),
        (postgres_url, "import there.dump"),
        (postgres_url, "export back.dump"),
        (sqlite_url, "import back.dump"),
    ]:
        done = buildimpact("db", *command.split(), env={"BUILDIMPACT_DATABASE_URL": url})
        assert done.returncode == 0, done.stderr

    assert done.stdout == "Imported 3 projects, 27 commits, 3 tokens and 1 job from back.dump.\n"
    for url in (postgres_url, sqlite_url):
        with Store(url) as copy:
            assert sample.contents(copy) == sample.contents(source)
            assert copy.tokens.verify(secret).scope == "read"
            assert_tidy(copy)


def test_importing_twice_changes_nothing(source, store, monkeypatch):
    monkeypatch.setattr(batch, "_FULL_COMMITS", 2)
    import_database(store, DUMP)
    revision = store.revision("engine", "default")

    import_database(store, DUMP)

    assert (sample.contents(store), store.revision("engine", "default")) == (
        sample.contents(source),
        revision,
    )
    assert_tidy(store)


def test_an_import_that_would_overwrite_a_commit_adds_nothing_unless_asked(source, store):
    store.put("tools", "default", Commit(id="a1"), version(7))
    before = sample.contents(store)

    with pytest.raises(ConflictError, match=r"a1.*--replace"):
        import_database(store, DUMP)
    assert sample.contents(store) == before

    import_database(store, DUMP, replace=True)
    assert store.find("tools", "default", "a1").basis == "doxygen"


def test_an_import_neither_opens_a_private_project_nor_revives_a_token(source, store):
    import_database(store, DUMP)
    store.update_project("engine", public=False)
    token = store.tokens.revoke(store.tokens.list("engine")[0].id)

    import_database(store, DUMP)

    assert (store.project("engine").public, store.tokens.by_id(token.id)) == (False, None)


def test_a_damaged_or_cut_off_export_is_refused_and_nothing_changes(source, store):
    put(store, "a")
    before, data = sample.contents(store), DUMP.read_bytes()
    cut = [data[:place] for place in (*range(10), *range(20, len(data), 97), len(data) - 1)]
    overwritten = [data[:place] + b"damage" + data[place + 6 :] for place in range(0, len(data), 97)]

    for broken in (*cut, *overwritten, data + b"x", data + data[9:]):
        DUMP.write_bytes(broken)
        with pytest.raises(InputError, match=r"history\.dump"):
            import_database(store, DUMP)

    assert sample.contents(store) == before


def test_a_newer_export_asks_for_an_upgrade(source):
    DUMP.write_bytes(export_file.MAGIC + b"\x7f" + DUMP.read_bytes()[9:])
    with pytest.raises(InputError, match="newer release"):
        import_database(source, DUMP)


def test_a_failed_export_leaves_the_earlier_file_and_no_litter(source, tmp_path):
    def failing():
        yield from export_file.read_records(DUMP)
        raise OSError(28, "No space left on device")

    before = DUMP.read_bytes(), set(tmp_path.iterdir())
    with pytest.raises(InputError, match="No space"):
        export_file.write_records(DUMP, failing())
    assert (DUMP.read_bytes(), set(tmp_path.iterdir())) == before


def test_an_export_goes_through_a_link_and_never_replaces_a_pipe(source):
    Path("latest").symlink_to("monday.dump")
    os.mkfifo("pipe")

    export_database(source, Path("latest"))

    assert Path("monday.dump").read_bytes() == DUMP.read_bytes()
    for name in ("pipe", "-"):
        with pytest.raises(InputError, match="pipe"):
            export_database(source, Path(name))


def test_an_export_is_private_and_never_overwrites_the_database(source):
    assert DUMP.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="database itself"):
        export_database(source, Path("source.db"))
