"""The dashboard: server-rendered pages over the same workflows as the API."""

from flask import Blueprint, Flask


def register(app: Flask) -> None:
    """Add the dashboard's pages to `app`."""
    app.register_blueprint(Blueprint("dashboard", __name__))
