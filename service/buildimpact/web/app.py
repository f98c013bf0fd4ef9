"""The WSGI application."""

from flask import Flask

from buildimpact.jobs.background import Background
from buildimpact.settings import Settings
from buildimpact.store.store import Store
from buildimpact.web import access, api, dashboard, problems
from buildimpact.web.context import EXTENSION, Service
from buildimpact.web.delivery import deliver
from buildimpact.web.monitoring import Monitor
from buildimpact.web.rates import RateLimiter
from buildimpact.web.turns import Turns
from buildimpact.workflows.stored.catalog import Catalog

# The largest body of a dashboard form. The API's routes set their own limits.
_BODY_BYTES = 64 << 10


def create_app(settings: Settings, *, no_auth: bool = False) -> Flask:
    """Opens no connection: the database must be migrated by the time of the first request."""
    app = Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=_BODY_BYTES, PROVIDE_AUTOMATIC_OPTIONS=False)
    # A system header's path starts with a slash of its own.
    app.url_map.merge_slashes = False
    store = Store.configured(settings)
    background = Background(store, settings)
    app.extensions[EXTENSION] = Service(settings, Catalog(store, background.figures), background, no_auth)

    monitor, rates, turns = Monitor(), RateLimiter(settings), Turns(settings.threads)
    for step in (
        monitor.begin,
        access.check_host,
        turns.admit,
        rates.enforce,
        access.enforce_rule,
        turns.wait,
    ):
        app.before_request(step)
    app.teardown_request(turns.leave)
    # Flask runs these last to first.
    app.after_request(monitor.finish)
    app.after_request(deliver)
    problems.install(app)

    app.add_url_rule("/metrics", view_func=monitor.metrics)
    api.register(app)
    dashboard.register(app)
    return app
