"""Projects and their variants."""

from collections import defaultdict

from sqlalchemy import Connection, bindparam, func, select

from buildimpact.errors import InputError, NotFoundError
from buildimpact.schemas.history import Project, Variant
from buildimpact.store.database.connections import insert_missing
from buildimpact.store.database.tables import projects, storable, variants

SETTINGS = ("default_branch", "repository_url", "public")
# Well below what PostgreSQL can index.
MAX_NAME_BYTES = 1000

_VARIANT_ID = select(variants.c.id).where(
    variants.c.project == bindparam("project"), variants.c.name == bindparam("variant")
)


def check_name(what: str, name: str | None) -> None:
    if name is not None and (not name or storable(name) != name or len(name.encode()) > MAX_NAME_BYTES):
        raise InputError(
            f"{name[:60]!r} cannot be stored as a {what}",
            hint=f"Use 1 to {MAX_NAME_BYTES} bytes of text without NULs.",
        )


def variant_id(connection: Connection, project: str, variant: str) -> int | None:
    found: int | None = connection.scalar(_VARIANT_ID, {"project": project, "variant": variant})
    return found


def listed(connection: Connection, name: str | None = None) -> list[Project]:
    project_query = select(projects).order_by(projects.c.name)
    variant_query = select(variants).order_by(variants.c.name)
    if name is not None:
        project_query = project_query.where(projects.c.name == name)
        variant_query = variant_query.where(variants.c.project == name)
    by_project = defaultdict(list)
    for row in connection.execute(variant_query):
        by_project[row.project].append(Variant(row.name, row.commits, row.last_received_at))
    return [
        Project(**row._asdict(), variants=tuple(by_project[row.name]))
        for row in connection.execute(project_query)
    ]


def named(connection: Connection, name: str) -> Project:
    if found := listed(connection, name):
        return found[0]
    raise NotFoundError(f"there is no project {name!r}", hint="A project is created by its first upload.")


def create(connection: Connection, project: Project) -> None:
    """A project that exists keeps its settings."""
    check_name("project's name", project.name)
    values = {field: getattr(project, field) for field in ("name", "ci_default_branch", *SETTINGS)}
    connection.execute(insert_missing(connection, projects), values)


def trunk(connection: Connection, name: str) -> str | None:
    """The default branch that the project, or else its CI, names."""
    named = func.coalesce(projects.c.default_branch, projects.c.ci_default_branch)
    found: str | None = connection.scalar(select(named).where(projects.c.name == name))
    return found


def note_ci_default_branch(connection: Connection, name: str, branch: str) -> None:
    check_name("default branch", branch)
    outdated = projects.c.name == name, projects.c.ci_default_branch.is_distinct_from(branch)
    connection.execute(projects.update().where(*outdated).values(ci_default_branch=branch))


def lock(connection: Connection, name: str) -> None:
    """Writers of one project take turns. On SQLite the transaction already shuts out all others."""
    connection.execute(select(projects.c.name).where(projects.c.name == name).with_for_update(key_share=True))


def update(connection: Connection, name: str, fields: dict[str, object]) -> Project:
    if unknown := fields.keys() - SETTINGS:
        raise InputError(f"a project has no setting {min(unknown)!r}", hint=f"Use {', '.join(SETTINGS)}.")
    if not isinstance(fields.get("public", False), bool):
        raise InputError("a project's `public` must be true or false")
    if fields:
        connection.execute(projects.update().where(projects.c.name == name).values(fields))
    return named(connection, name)
