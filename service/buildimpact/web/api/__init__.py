"""The JSON API. Routes only translate between HTTP and workflows."""

from flask import Flask

from buildimpact.web.api import openapi
from buildimpact.web.api.operations import PathConverter
from buildimpact.web.api.routes import affected, commits, health, history, jobs, projects, questions


def register(app: Flask) -> None:
    app.url_map.converters["file"] = PathConverter
    for module in (commits, affected, questions, history, jobs, projects, health, openapi):
        app.register_blueprint(module.routes)
