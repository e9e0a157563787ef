"""The process in which our own Prefect server runs."""

import os
import socket
import sys
import threading
from typing import Any

import uvicorn
from prefect.server.api.server import create_app
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from prefect.settings import PREFECT_API_DATABASE_CONNECTION_URL


class _QueueingSqlite(AioSqliteConfiguration):
    """Each transaction waits its turn for the write lock.

    One that reads first is refused if another writes meanwhile, which would answer a release with 503.
    """

    def begin_transaction(self, session: Any, with_for_update: bool = False) -> Any:
        return super().begin_transaction(session, with_for_update=True)


def serve(descriptor: int, is_service: bool) -> None:
    set_database_config(_QueueingSqlite(connection_url=PREFECT_API_DATABASE_CONNECTION_URL.value()))
    app = create_app(final=True, webserver_only=not is_service)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))

    def stop_with_parent() -> None:
        os.read(0, 1)  # returns when the parent closes the pipe, as it does even when it is killed
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    serve(int(sys.argv[1]), bool(int(sys.argv[2])))
