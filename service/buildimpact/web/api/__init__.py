"""The JSON API. Routes only translate between HTTP and workflows."""

from flask import Flask

from buildimpact.web.api import commits, health, history, jobs, openapi, projects, questions
from buildimpact.web.api.operations import PathConverter


def register(app: Flask) -> None:
    app.url_map.converters["file"] = PathConverter
    for module in (commits, questions, history, jobs, projects, health, openapi):
        app.register_blueprint(module.routes)
