"""The entry point for a WSGI server of one's own: `buildimpact.web.wsgi:create()`."""

import os

from flask import Flask

from buildimpact.logs import start_logging
from buildimpact.settings import ADDRESS_SETTINGS, ALL_SETTINGS, load_settings
from buildimpact.web.app import create_app
from buildimpact.web.context import EXTENSION


def create() -> Flask:
    settings = load_settings(os.environ, ALL_SETTINGS - ADDRESS_SETTINGS)
    start_logging(settings.log_level)
    app = create_app(settings)
    app.extensions[EXTENSION].catalog.store.prepare()
    app.extensions[EXTENSION].start()
    return app
