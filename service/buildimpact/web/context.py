"""What the running application was built with."""

from contextlib import suppress
from dataclasses import dataclass

from flask import current_app

from buildimpact.errors import UnavailableError
from buildimpact.jobs.background import Background
from buildimpact.lazy import cached_property
from buildimpact.settings import Settings
from buildimpact.store.database.connections import without_waiting
from buildimpact.workflows.stored.catalog import Catalog

EXTENSION = "buildimpact"


@dataclass(frozen=True)
class Service:
    settings: Settings
    catalog: Catalog
    background: Background
    no_auth: bool

    @cached_property
    def cookie_key(self) -> bytes:
        """Kept in the database, so that every process accepts the cookies of every other."""
        return self.catalog.store.secret("cookies")

    def start(self) -> None:
        """Call this once in each process that serves requests, after any fork."""
        self.background.watch_for_lost_jobs()
        # Making the key is a write, which the first page to need it would have to wait for.
        with without_waiting(), suppress(UnavailableError):
            self.catalog.store.secret("cookies")


def current_service() -> Service:
    service: Service = current_app.extensions[EXTENSION]
    return service


def current_catalog() -> Catalog:
    return current_service().catalog


def current_background() -> Background:
    return current_service().background


def current_settings() -> Settings:
    return current_service().settings
