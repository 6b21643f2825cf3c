"""Serves the reports beside the web UI, whose pages a browser does not let link to a file."""

import secrets
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ADDRESS_VARIABLE = "HEART_REPORTS_ADDRESS"


def serve_reports(folder: Path, host: str) -> str:
    """Returns their address, which holds a secret so that no other page can guess it."""
    prefix = f"/{secrets.token_urlsafe()}"

    class Reports(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            known = path.startswith(f"{prefix}/")
            return super().translate_path(path.removeprefix(prefix)) if known else ""

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer((host, 0), partial(Reports, directory=str(folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{host}:{server.server_port}{prefix}"
