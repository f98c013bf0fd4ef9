"""The headers whose edits really cost."""

from flask import Response, request

from buildimpact.web.dashboard import layouts
from buildimpact.web.dashboard.charts.scatter import scatter
from buildimpact.web.dashboard.charts.treemap import treemap
from buildimpact.web.dashboard.folders import is_below, shared_folder
from buildimpact.web.dashboard.scope import Scope
from buildimpact.web.dashboard.tables import respond
from buildimpact.workflows import history


def hotspots(scope: Scope) -> Response:
    total_units = len(scope.view.snapshot.units)
    report = history.hotspots(scope.catalog, scope.project.name, scope.variant, scope.branch, scope.window)
    folder = request.args.get("folder", "")
    headers = [each for each in report.headers if is_below(folder, each.path)]
    folders = [each for each in report.folders if is_below(folder, f"{each.path}/")]
    top = shared_folder(each.path for each in headers)
    return respond(
        "hotspots",
        report=report,
        folder=folder,
        top=top,
        groups=treemap(headers, top, total_units),
        scatter=scatter(headers),
        hotspots=layouts.HOTSPOTS.of(headers, "rank"),
        folders=layouts.HOT_FOLDERS.of(folders, "rank"),
    )
