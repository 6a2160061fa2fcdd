"""A store's Prefect server: `python -m woe_lib.flows.server_process FOLDER PORT [UI_FOLDER]`.

It prints its port, and stops when its standard input closes, so it cannot outlive its parent.
"""

import asyncio
import os
import socket
import sys
import threading
from pathlib import Path

HOST = "127.0.0.1"


def main(folder: Path, port: int, ui_folder: str | None) -> None:
    # Listening before the slow imports lets the parent do its own, then wait in the backlog.
    listener = socket.create_server((HOST, port))
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(2, 1)
    os.environ.update(_settings(folder, port, ui_folder))

    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app

    # Two audits may start on a new store at once.
    with FileLock(folder / "migration.lock"):
        asyncio.run(_migrate())
    app = create_app(ephemeral=ui_folder is None, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))

    def end_with_parent() -> None:
        os.read(0, 1)
        server.should_exit = True

    threading.Thread(target=end_with_parent, daemon=True).start()
    server.run([listener])


def _settings(folder: Path, port: int, ui_folder: str | None) -> dict[str, str]:
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        # The default lets any web page that the user opens start a run.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port}",
    }
    if ui_folder is None:
        return settings | {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    return settings | {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": ui_folder,
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }


async def _migrate() -> None:
    from prefect.server.database import provide_database_interface

    await provide_database_interface().create_db()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] if sys.argv[3:] else None)
