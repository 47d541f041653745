from http.cookies import SimpleCookie
from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet
from fastapi import Response

from anneal.server.pages.cookies import Cookies


@pytest.mark.parametrize("length", [5, 20, 43])  # one for each amount of padding
def test_a_cookie_is_decrypted_with_its_exact_padding(length, monkeypatch):
    """Newer versions of cryptography refuse any other."""
    given, decrypt = [], Fernet.decrypt
    monkeypatch.setattr(Fernet, "decrypt", lambda self, token, ttl: given.append(token) or decrypt(self, token, ttl))
    cookies, response = Cookies("secret"), Response()
    cookies.write(SimpleNamespace(url=SimpleNamespace(scheme="http")), response, "session", "x" * length)
    sent = {name: morsel.value for name, morsel in SimpleCookie(response.headers["set-cookie"]).items()}
    assert cookies.read(SimpleNamespace(cookies=sent), "session") == "x" * length
    assert len(given[0]) % 4 == 0
