import os
import re
import shutil
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from anneal.server.app import create_app
from anneal.services.access import create_token
from anneal.services.workspace import Workspace

ROOT = Path(__file__).parents[3]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium draws its own address bar with two more renderers for each window. This list replaces Playwright's.
UNUSED_FEATURES = [
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI", "InitialWebUI"),
    *(
        "AimEnabled",
        "LensOverlay",
        "MediaRouter",
        "NetworkTimeServiceQuerying",
        "OptimizationHints",
        "PreconnectToSearch",
    ),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"),
]


def token_for(workspace, role):
    with workspace.writing() as tx:
        return create_token(tx, role, role)


def csrf_in(html):
    return re.search(r'name="csrf" value="(\w+)"', html)[1]


class Visitor(TestClient):
    """A browser with cookies, but no engine."""

    def csrf(self):
        return csrf_in(self.get("/login").text)

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf()} | fields)


@pytest.fixture
def visitor(anneal):
    """Makes a visitor, logged in with this role or not at all. Each talks to a server of its own."""
    with Workspace(anneal.workspace) as workspace:

        def make(role=None):
            client = Visitor(create_app(workspace, monitor=False))
            if role:
                client.token = token_for(workspace, role)
                client.submit("/login", token=client.token)
            return client

        yield make


@pytest.fixture
def tickets(anneal):
    """The README's help desk, before any correction."""
    anneal("ingest", ROOT / "examples/tickets.jsonl")
    anneal("graph", "mine")
    return anneal


@pytest.fixture(scope="session")
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    return path


class SharedBrowser(ExitStack):
    """One Chromium for a row of this folder's tests. Each test has a context of its own in it."""

    running = None

    def get(self, path):
        if not self.running:
            expect.set_options(timeout=30_000)  # as long as an action waits
            args = [*QUIET, f"--disable-features={','.join(UNUSED_FEATURES)}"]
            launcher = self.enter_context(sync_playwright()).chromium
            self.running = self.enter_context(launcher.launch(executable_path=path, args=args))
            self.callback(setattr, self, "running", None)
        return self.running


SHARED_BROWSER = SharedBrowser()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Playwright keeps an event loop running in this thread, which the tests of other folders cannot bear."""
    try:
        return (yield)
    finally:
        if not nextitem or nextitem.path.parent != item.path.parent:
            SHARED_BROWSER.close()


@pytest.fixture
def browser(chromium):
    return SHARED_BROWSER.get(chromium)


@pytest.fixture
def no_browser():
    """For a test that runs an event loop of its own."""
    SHARED_BROWSER.close()


@contextmanager
def serving(workspace):
    server = uvicorn.Server(uvicorn.Config(create_app(workspace, monitor=False), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def page(browser, anneal):
    """A blank page, logged in as a reviewer. A script error or a breach of the security policy fails the test."""
    faults = []
    with Workspace(anneal.workspace) as workspace, serving(workspace) as url, browser.new_context(base_url=url) as tab:
        page = tab.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        form = {"csrf": csrf_in(tab.request.get("/login").text()), "token": token_for(workspace, "reviewer")}
        assert tab.request.post("/login", form=form, max_redirects=0).status == 303
        yield page
    assert not faults
