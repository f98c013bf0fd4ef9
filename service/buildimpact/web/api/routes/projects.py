"""Projects and their settings."""

from typing import Annotated

import msgspec
from flask import Blueprint, Response
from msgspec import UNSET, Meta, Struct, UnsetType

from buildimpact.schemas.history import Project
from buildimpact.store import project_deletion
from buildimpact.web.access import require_read, visible_projects
from buildimpact.web.api.answers import json_answer
from buildimpact.web.api.operations import PROJECT, operation
from buildimpact.web.context import current_catalog

routes = Blueprint("projects", __name__)

# The address goes into links, so it must be http(s), and must not carry a clone URL's credentials.
_WEB_ADDRESS = (
    r"^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f]*:[0-9A-Fa-f:]+\])(:[0-9]{1,5})?(/[^\x00-\x20\x7f]*)?$(?!\n)"
)

Branch = Annotated[str, Meta(pattern=r"^[^\x00-\x20]{1,250}$(?!\n)", description="A branch's name, or null.")]
WebAddress = Annotated[
    str,
    Meta(
        max_length=2000,
        pattern=_WEB_ADDRESS,
        description="The repository's http or https address, without credentials, or null.",
    ),
]


class ProjectList(Struct, frozen=True):
    projects: list[Project]


class ProjectChange(Struct, frozen=True, forbid_unknown_fields=True):
    """Fields that are left out stay as they are. Null clears one."""

    default_branch: Branch | UnsetType | None = UNSET
    repository_url: WebAddress | UnsetType | None = UNSET
    public: bool | UnsetType = UNSET


@operation(routes, "GET", "/api/v1/projects", "anyone", {200: ProjectList})
def list_projects() -> Response:
    """The projects that the caller may read."""
    return json_answer(ProjectList(visible_projects()))


@operation(routes, "GET", PROJECT, "read", {200: Project})
def get_project(project: str) -> Response:
    """A project's settings and variants."""
    return json_answer(require_read(project))


@operation(routes, "PATCH", PROJECT, "admin", {200: Project})
def change_project(project: str, body: ProjectChange) -> Response:
    """Change a project's settings.

    Name only those to change, as in `{"repository_url": "https://git.example.com/team/engine"}`. With
    `"public": true`, anyone can read the project without a token.
    """
    return json_answer(current_catalog().store.update_project(project, **msgspec.to_builtins(body)))


@operation(routes, "DELETE", PROJECT, "admin", {204: None})
def delete_project(project: str) -> Response:
    """Delete a project with all its variants, commits and jobs. Its tokens stay valid."""
    project_deletion.delete_project(current_catalog().store, project)
    return Response(status=204)
