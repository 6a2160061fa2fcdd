"""A store's Prefect server, run as a module with the arguments FOLDER HOST PORT [UI_FOLDER].

It prints its port, and stops when its standard input closes, so it cannot outlive its parent.
"""

import asyncio
import os
import socket
import sys
from pathlib import Path

from woe_lib.flows.lifeline import Lifeline
from woe_lib.tasks.execution.environment import starting_up

HOST = "127.0.0.1"


def reachable(host: str) -> str:
    """How this machine calls a server that listens on `host`."""
    return HOST if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host


def main(folder: Path, host: str, port: int, ui_folder: str | None) -> None:
    # The database is named by a relative path, since a URL cannot hold every folder's name.
    os.chdir(folder)
    # Listening before the slow imports lets the parent do its own, then wait in the backlog.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(2, 1)
    os.environ.update(_settings(folder, f"http://{reachable(host)}:{port}", ui_folder))
    lifeline = Lifeline()

    with starting_up():
        import uvicorn
        from prefect.server.api.server import create_app

        _migrate(folder)
        app = create_app(ephemeral=ui_folder is None, final=True)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: object) -> None:
            """systemd signals every process at once, and the parent has yet to cancel its runs."""

    lifeline.server = server = Server(
        uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)
    )
    server.run([listener])
    # Prefect has written everything. Unloading it would keep the parent waiting for seconds.
    os._exit(0)


def _settings(folder: Path, url: str, ui_folder: str | None) -> dict[str, str]:
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{url}/api",
        # Whatever database the user's own server has, this one must not migrate it.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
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


def _migrate(folder: Path) -> None:
    """Two audits may start on a new store at once, and either may be killed."""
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
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4] if sys.argv[4:] else None)
