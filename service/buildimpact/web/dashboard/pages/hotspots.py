"""The headers whose edits really cost."""

from flask import Response, request

from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.charts.scatter import scatter
from buildimpact.web.dashboard.charts.treemap import treemap
from buildimpact.web.dashboard.folders import is_below
from buildimpact.web.dashboard.scope import Scope
from buildimpact.web.dashboard.tables import respond


def hotspots(scope: Scope) -> Response:
    total_units = len(scope.subject.snapshot.units)
    report, folder = scope.hotspots, request.args.get("folder", "")
    headers = [each for each in report.headers if is_below(folder, each.path)]
    folders = [each for each in report.folders if is_below(folder, f"{each.path}/")]
    groups = scope.answer(
        ("treemap", scope.branch, scope.window, folder), lambda: treemap(headers, folders, total_units)
    )
    return respond(
        "hotspots",
        report=report,
        folder=folder,
        groups=groups,
        scatter=scatter(headers),
        hotspots=columns.HOTSPOTS.of(headers, "rank"),
        folders=columns.HOT_FOLDERS.of(folders, "rank"),
    )
