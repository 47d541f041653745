"""`anneal serve` behind nginx, set up as the manual says."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from anneal import Interceptor
from anneal.errors import InputError
from tests.server.harness import CONTEXT, VIP, eventually, server_process
from tests.server.pages.conftest import ROOT

CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
    "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
)
CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    gzip on; gzip_types *;
    server { listen 127.0.0.1:PORT ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; LOCATION }
}
"""


@pytest.fixture
def nginx():
    if not (path := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
    return path


@contextmanager
def proxy(nginx, folder, upstream):
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    [location] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/guides/server.md").read_text(), re.DOTALL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, location = free.getsockname()[1], location.replace("http://127.0.0.1:8700", upstream)
    (folder / "nginx.conf").write_text(CONFIG.replace("PORT", str(port)).replace("LOCATION", location))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: (folder / "nginx.pid").exists())  # written once it listens
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()


def test_people_and_agents_reach_the_server_over_https(support, browser, nginx, monkeypatch):
    support.release(VIP)
    with (
        server_process() as (_, started),
        proxy(nginx, support.folder, started["url"]) as url,
        browser.new_context(base_url=url, ignore_https_errors=True) as tab,
    ):
        given = {"token": started["token"], "cache": support.folder / "cache"}
        with pytest.raises(InputError, match="certificate verify failed") as refusal:
            Interceptor.load(url, **given)
        assert "SSL_CERT_FILE" in refusal.value.hint
        monkeypatch.setenv("SSL_CERT_FILE", str(support.folder / "cert.pem"))
        with Interceptor.load(url, **given) as agent:
            run = agent.start("T-1", CONTEXT)
            assert run.before_tool("assign_ticket", {"group": "A"}).kind == "rewrite"
            run.user_said("long " * 250_000)  # more than nginx takes by default
            run.finish()
            agent.start("T-2", CONTEXT).finish()
            eventually(lambda: len(support.json("runs")) == 2)

        page, asked = tab.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto("/episode/?id=T-2")  # the framework itself redirects this, by a whole address
        page.locator("#token").fill(started["token"])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="It failed").click()
        expect(page.get_by_role("status")).to_contain_text("Labelled as a failure.")
        assert page.url == f"{url}/episode?id=T-2"
        assert [address for address in asked if not address.startswith(f"{url}/")] == []
        assert {(cookie["secure"], cookie["httpOnly"]) for cookie in tab.cookies()} == {(True, True)}
        page.get_by_role("button", name="Log out").click()
        page.wait_for_url(f"{url}/login")
        page.goto("/episodes")
        assert page.url.startswith(f"{url}/login")
