"""`heart ui` and Chromium, for the tests and benchmarks that open pages."""

import json
import os
import shutil
import signal
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from playwright.sync_api import sync_playwright

from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets_tests.platform.support import free_port, session_processes, start_heart, wait_for

CHROMIUM = shutil.which("chromium")


def graphql(url, text):
    request = urllib.request.Request(
        f"{url}/graphql", json.dumps({"query": text}).encode(), {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.urlopen(request) as response:
            return response.read().decode()
    except urllib.error.HTTPError as error:
        return error.read().decode()
    except OSError:
        return ""


@contextmanager
def web_ui(home):
    port = free_port()
    server, url = start_heart(home, "ui", "--port", port, log=True), f"http://127.0.0.1:{port}"
    try:
        wait_for(lambda: "predictions" in graphql(url, "{ assetNodes { assetKey { path } } }"), 300)
        with open_instance(Home(home)) as instance:
            yield url, instance, server
        server.terminate()
        wait_for(lambda: server.poll() is not None and not session_processes(server))
    finally:
        for process in session_processes(server):
            with suppress(OSError):
                os.kill(process.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def open_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--disable-background-networking", "--disable-component-update"],
        )
