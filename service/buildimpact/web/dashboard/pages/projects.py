"""The list of projects."""

from flask import Response

from buildimpact.schemas.history import CommitRow, Project
from buildimpact.web.access import visible_projects
from buildimpact.web.context import current_catalog
from buildimpact.web.dashboard.tables import respond
from buildimpact.workflows.stored import history


def index() -> Response:
    return respond("projects", projects=[(each, _newest(each)) for each in visible_projects()])


def _newest(project: Project) -> CommitRow | None:
    catalog = current_catalog()
    tip = history.branch_tip(catalog, project.name, history.variant_with_data(project), None)
    return history.trend(catalog, tip, 1)[0] if tip else None
