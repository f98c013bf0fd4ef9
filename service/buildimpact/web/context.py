"""What the running application was built with."""

from dataclasses import dataclass

from flask import current_app

from buildimpact.jobs.broker import Broker
from buildimpact.lazy import cached_property
from buildimpact.settings import Settings
from buildimpact.workflows.stored.catalog import Catalog

EXTENSION = "buildimpact"


@dataclass(frozen=True)
class Service:
    settings: Settings
    catalog: Catalog
    broker: Broker | None
    no_auth: bool

    @cached_property
    def cookie_key(self) -> bytes:
        """Kept in the database, so that every process accepts the cookies of every other."""
        return self.catalog.store.secret("cookies")


def current_service() -> Service:
    service: Service = current_app.extensions[EXTENSION]
    return service


def current_catalog() -> Catalog:
    return current_service().catalog


def current_settings() -> Settings:
    return current_service().settings
