from sqlalchemy import func, select

from buildimpact.store.database import tables
from tests.support.uploads import API, commit_path, sized_project


def row_counts(service):
    with service.store.database.reading() as connection:
        return {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in tables.projects.metadata.tables.items()
        }


def test_deleting_a_project_leaves_no_row_of_it_and_keeps_the_others(on_both):
    service = on_both.with_history("other")
    rows, report = row_counts(service), service.get(commit_path(2, "report", "other")).data
    service.with_history().upload(3, query="?variant=arm")
    service.store.jobs.create("engine", "upload", {}, b"files")

    assert service.request("DELETE", f"{API}/engine").status_code == 204

    assert row_counts(service) == rows
    assert service.get(commit_path(2, "report", "other")).data == report
    assert [service.request(method, f"{API}/engine").status_code for method in ("GET", "DELETE")] == [
        404,
        404,
    ]


def test_a_new_project_of_the_same_name_inherits_no_setting_and_no_cached_answer(engine):
    engine.publish()
    assert engine.get(commit_path(1, "report"), None).json["total_units"] == 4

    engine.request("DELETE", f"{API}/engine")
    engine.upload(1, sized_project(7))

    assert engine.get(commit_path(1, "report")).json["total_units"] == 7
    assert engine.get(commit_path(2, "report")).status_code == 404
    assert engine.get(f"{API}/engine").json["public"] is False


def test_only_an_admin_of_the_project_deletes_it(engine):
    tokens = [engine.token(*each) for each in (("engine", "write"), ("other", "admin"), ("engine", "admin"))]

    statuses = [engine.request("DELETE", f"{API}/engine", token).status_code for token in tokens]

    assert statuses == [403, 403, 204]
