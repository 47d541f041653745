"""The feed for a server: it fetches signed bundles, and uploads the spool."""

import json
import logging
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from ssl import SSLCertVerificationError
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from platformdirs import user_cache_path

from anneal.errors import AnnealError, InputError
from anneal.model.bundle import Bundle, read_bundle
from anneal.runtime.approvals import Inbox
from anneal.runtime.bundles import signatures
from anneal.runtime.files import MAX_BYTES, write_atomically
from anneal.runtime.http import HttpClient, HttpResponse
from anneal.runtime.server_inbox import ServerInbox

TIMEOUT_SECONDS = 5
BATCH_BYTES = 2**20
SHIP_SECONDS = 3  # a long backlog must not delay the spooling of new events, or the host's exit

log = logging.getLogger("anneal")


class DeniedError(InputError):
    """The server does not know the token or the process. Waiting will not help."""


class SignedBundle(NamedTuple):
    nonce: str
    signature: str
    body: bytes


class RemoteFeed:
    interval = 2.0  # leaves over half of the 5 s that a rollback may take

    def __init__(
        self, url: str, process: str | None, token: str | None, public_key: str | None, cache: Path | None
    ) -> None:
        token = (token or os.environ.get("ANNEAL_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            hint = "`anneal token create NAME --role agent` makes one; give it as token= or in ANNEAL_TOKEN"
            raise InputError("a server needs a token", place=url, hint=hint)
        # The key is never fetched: whoever could forge a bundle could forge that answer too.
        public_key = public_key or os.environ.get("ANNEAL_PUBLIC_KEY") or token.partition(".")[2]
        try:
            self._client = HttpClient(url, timeout=TIMEOUT_SECONDS, max_bytes=MAX_BYTES)
        except ValueError as error:
            raise InputError(f"not a server's URL: {error}", hint="give one like http://127.0.0.1:8700") from None
        keys = [key.strip() for key in public_key.split(",")]
        self._url, self._token, self._verifier = url, token, signatures.Verifier(*keys)
        self._asked = self._process = process or ""
        names = [sha256(f"{url.rstrip('/')}\n{key}\n{self._asked}".encode()).hexdigest()[:16] for key in keys]
        self._folders = [(cache or _default_cache()).absolute() / name for name in names]
        self._folder = self._folders[0]  # the others hold what an agent left before its key was rotated
        self.spool_folder: Path | None = self._folder / "spool"
        self._inbox = ServerInbox(url, token, self._verifier, self._asked)
        self.inbox: Inbox | None = self._inbox
        self._etag, self.refused = "", 0
        self._offered: SignedBundle | None = None

    def first(self) -> Bundle:
        with suppress(OSError):  # `keep` reports it
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            bundle = self.fresh()
        except DeniedError:
            raise
        except AnnealError as error:
            try:
                kept = [path for folder in self._folders if (path := folder / "bundle").exists()]
                nonce, signature, body = max(kept, key=os.path.getmtime).read_bytes().split(b"\n", 2)
                bundle = self._read_verified(SignedBundle(nonce.decode(), signature.decode(), body))
            except (OSError, ValueError):
                hint = error.hint or "there is no good bundle on disk from an earlier start"
                raise InputError(error.message, place=error.place, hint=hint) from None
            log.warning("starting with revision %d from disk: %s", bundle.revision, error)
        assert bundle is not None
        return bundle

    def fresh(self) -> Bundle | None:
        nonce = os.urandom(16).hex()
        headers = {"if-none-match": self._etag} if self._etag else {}
        answer = self._request("bundle", {"process": self._asked, "nonce": nonce}, headers)
        signature = answer.headers.get(signatures.HEADER, "")
        if answer.status == 304 and self._etag:
            self._verify(nonce, signature, self._etag)
            return None
        return self._read_verified(SignedBundle(nonce, signature, self._body_of(answer)))

    def keep(self) -> None:
        if signed := self._offered:
            self._etag, self._offered = signatures.etag_of(signed.body), None
            try:
                write_atomically(
                    self._folder / "bundle", f"{signed.nonce}\n{signed.signature}\n".encode() + signed.body
                )
            except OSError as error:
                log.warning("cannot keep the bundle, so the next start will need the server: %s", error)

    def _read_verified(self, signed: SignedBundle) -> Bundle:
        self._verify(signed.nonce, signed.signature, signatures.etag_of(signed.body))
        bundle = read_bundle(signed.body, self._url)
        self._offered, self._process = signed, bundle.process
        self._inbox.process = bundle.process
        return bundle

    def _verify(self, nonce: str, signature: str, etag: str) -> None:
        if not self._verifier.accepts(signature, signatures.statement(self._asked, nonce, etag)):
            hint = "the key is another workspace's or has been retired, or the answer was changed or played back"
            raise InputError("the bundle's signature does not verify", place=self._url, hint=hint)

    def ship(self) -> bool:
        """A segment is deleted only when the server has committed it. Sending one twice does no harm."""
        segments = sorted((path for folder in self._folders for path in folder.glob("spool/*.jsonl")), reverse=True)
        deadline = time.monotonic() + SHIP_SECONDS
        while segments and time.monotonic() < deadline:
            batch, content = [], b""
            while segments and len(content) < BATCH_BYTES:
                batch.append(segments.pop())
                with suppress(FileNotFoundError):  # another interceptor on this machine has sent it
                    content += batch[-1].read_bytes().rstrip(b"\n") + b"\n"
            self._send(content.splitlines())
            for segment in batch:
                segment.unlink(missing_ok=True)
        return not segments

    def _send(self, lines: list[bytes]) -> None:
        headers = {"content-type": "application/jsonl"}
        answer = self._request("events", {"process": self._process}, headers, b"\n".join(lines))
        if answer.status != 413:
            receipt = json.loads(self._body_of(answer))
            if receipt["rejected"]:
                self.refused += receipt["rejected"]
                log.warning("the server rejected %d events; the first: %s", receipt["rejected"], receipt["errors"][0])
        elif half := len(lines) // 2:  # a proxy may allow less than the server does
            self._send(lines[:half])
            self._send(lines[half:])
        else:
            self.refused += 1
            log.warning("dropped an event of %d bytes, which is more than the server takes", sum(map(len, lines)))

    def _request(
        self, route: str, query: dict[str, str], headers: dict[str, str], body: bytes | None = None
    ) -> HttpResponse:
        target = f"{urlsplit(self._url).path.rstrip('/')}/v1/{route}?{urlencode(query)}"
        try:
            return self._client.request(target, headers | {"authorization": f"Bearer {self._token}"}, body)
        except SSLCertVerificationError as error:
            hint = "check the host's name; for a private certificate authority, name its file in SSL_CERT_FILE"
            raise AnnealError(f"cannot trust the server: {error}", place=self._url, hint=hint) from None
        except OSError as error:
            raise AnnealError(f"cannot reach the server: {error}", place=self._url) from None

    def _body_of(self, answer: HttpResponse) -> bytes:
        if answer.status == 200:
            return answer.body
        try:
            problem = json.loads(answer.body)
            message, hint = str(problem["error"]), problem["hint"]
        except (ValueError, LookupError, TypeError):  # not from ANNEAL, but from something in between
            raise AnnealError(f"the server answered {answer.status}", place=self._url) from None
        kind = DeniedError if answer.status in (400, 401, 403) else AnnealError
        raise kind(message, place=self._url, hint=hint)


def _default_cache() -> Path:
    """The platform's cache folder, unless the environment names one or an earlier version left one in ~/.cache."""
    if folder := os.environ.get("ANNEAL_CACHE"):
        return Path(folder)
    if folder := os.environ.get("XDG_CACHE_HOME"):
        return Path(folder, "anneal")
    # Unlike pathlib, os.path raises nothing for a user with no home, or with one that cannot be read.
    if os.path.isdir(folder := os.path.expanduser("~/.cache/anneal")):  # noqa: PTH111, PTH112
        return Path(folder)
    return user_cache_path("anneal", appauthor=False)
