"""The session and notice cookies. Servers keep no session state, so any that shares the secret can answer."""

import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from fastapi import Request, Response

LIFETIMES = {"session": 12 * 3600, "notice": 60}  # seconds: a working day, and one redirect


class Cookies:
    """Values are encrypted, so that a session cookie, which holds a token, is of no use as that token."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._cipher = Fernet(urlsafe_b64encode(self._derived("cipher")))
        # Browsers share cookies between the ports of a host, and two workspaces must not log each other out.
        self._prefix = f"anneal-{self._derived('name').hex()[:8]}"

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def read(self, request: Request, kind: str) -> str | None:
        encrypted = request.cookies.get(f"{self._prefix}-{kind}", "")
        padded = encrypted + "=" * (-len(encrypted) % 4)  # exactly, as cryptography 51 refuses more
        try:
            return self._cipher.decrypt(padded.encode(), ttl=LIFETIMES[kind]).decode()
        except InvalidToken:
            return None

    def write(self, request: Request, response: Response, kind: str, value: str) -> None:
        encrypted = self._cipher.encrypt(value.encode()).decode().rstrip("=")
        secure = request.url.scheme == "https"
        response.set_cookie(
            f"{self._prefix}-{kind}", encrypted, LIFETIMES[kind], secure=secure, httponly=True, samesite="lax"
        )

    def clear(self, response: Response, kind: str) -> None:
        response.delete_cookie(f"{self._prefix}-{kind}")

    def csrf(self, session: str) -> str:
        """The CSRF token that every form of this session must send back."""
        word = self._derived(f"csrf {session}").hex()[:32]
        return self._sealed(word) if " " in session else word

    def was_logged_in(self, csrf: str) -> bool:
        """Whether this CSRF token was given to someone who was logged in, in a session that may have ended since."""
        return hmac.compare_digest(csrf.encode(), self._sealed(csrf[:32]).encode())

    def _sealed(self, word: str) -> str:
        return word + self._derived(f"seal {word}").hex()[:32]
