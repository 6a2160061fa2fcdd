"""Runs a store's Prefect server as a process. Its arguments are HOST PORT FOLDER [UI_FOLDER]."""

import asyncio
import os
from pathlib import Path
from typing import Any

from woe_lib.flows.servers.child import serve

HOST = "127.0.0.1"
_DATABASE = "sqlite+aiosqlite:///prefect.db"


def reachable(host: str) -> str:
    """Returns the URL host at which this machine reaches a server that listens on `host`."""
    return HOST if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host


def _create_app(host: str, port: int, home: str, ui_folder: str | None = None) -> Any:
    # The database is named by a relative path, since a URL cannot hold every folder's name.
    os.chdir(home)
    os.environ.update(_settings(Path(home), f"http://{reachable(host)}:{port}", ui_folder))
    from prefect.server.api.server import create_app

    _queue_writers()
    _migrate(Path(home))
    return create_app(ephemeral=ui_folder is None, final=True)


def _settings(folder: Path, url: str, ui_folder: str | None) -> dict[str, str]:
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{url}/api",
        # Whatever database the user's own server has, this one must not migrate it.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": _DATABASE,
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # The default lets any web page that the user opens start a run.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url,
    }
    if ui_folder is None:
        return settings | {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    return settings | {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": ui_folder,
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }


def _queue_writers() -> None:
    """Makes each transaction wait for SQLite's write lock as it begins.

    Most of Prefect's read first. If another writes meanwhile, SQLite refuses them at once, whatever
    the time-out. The API then answers 503, and the run form does not try again.
    """
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import set_database_config

    class Queueing(AioSqliteConfiguration):
        def begin_transaction(self, session: Any, with_for_update: bool = False) -> Any:
            return super().begin_transaction(session, with_for_update=True)

    set_database_config(Queueing(_DATABASE))


def _migrate(folder: Path) -> None:
    """Creates or upgrades the database. Two audits may do so at once, and either may be killed."""
    from filelock import FileLock
    from prefect.server.database import provide_database_interface

    unfinished = folder / "unfinished"
    with FileLock(folder / "migration.lock"):
        if unfinished.exists() or not (folder / "prefect.db").exists():
            unfinished.touch()
            for part in folder.glob("prefect.db*"):
                part.unlink()
        asyncio.run(provide_database_interface().create_db())
        unfinished.unlink(missing_ok=True)


if __name__ == "__main__":
    serve(_create_app)
