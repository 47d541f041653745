"""Answers from a server. Each is signed as a bundle is, over a nonce, so none can be forged or played back."""

import json
import os
import time
from typing import Any
from urllib.parse import urlencode, urlsplit

from anneal.errors import AnnealError
from anneal.runtime.approvals import Answer
from anneal.runtime.bundles import signatures
from anneal.runtime.http import HttpClient

READ_SECONDS = 2  # the agent's own thread waits
USE_SECONDS = 10  # a use that the server commits after we have given up costs the person a second approval
REST_SECONDS = 2  # after a timeout, so that a turn with several calls waits only once
MAX_BYTES = 2**20


class ServerInbox:
    def __init__(self, url: str, token: str, verifier: signatures.Verifier, process: str) -> None:
        self.process = process
        self._url, self._token, self._verifier = url, token, verifier
        self._reader = HttpClient(url, timeout=READ_SECONDS, max_bytes=MAX_BYTES)
        self._writer = HttpClient(url, timeout=USE_SECONDS, max_bytes=MAX_BYTES)
        self._rests_until = 0.0

    def answer(self, approval: str) -> Answer | None:
        found = self._request(f"answers/{approval}").get("answer")
        return Answer(*(found[name] for name in Answer._fields)) if found else None

    def use(self, approval: str) -> bool:
        """The server knows a request that is sent again by its nonce."""
        body = json.dumps({"time": time.time()}).encode()
        return self._request(f"answers/{approval}/use", body).get("used") is True

    def _request(self, route: str, body: bytes | None = None) -> dict[str, Any]:
        if time.monotonic() < self._rests_until:
            raise AnnealError("the server was too slow a moment ago", place=self._url)
        process, nonce = self.process, os.urandom(16).hex()
        target = f"{urlsplit(self._url).path.rstrip('/')}/v1/{route}?{urlencode({'process': process, 'nonce': nonce})}"
        headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json"}
        try:
            response = (self._writer if body else self._reader).request(target, headers, body)
        except OSError as error:
            if isinstance(error, TimeoutError):
                self._rests_until = time.monotonic() + REST_SECONDS
            raise AnnealError(f"cannot reach the server: {error}", place=self._url) from None
        if response.status == 404:  # a server from before there was an inbox
            return {}
        if response.status != 200:
            raise AnnealError(f"the server answered {response.status}", place=self._url)
        signature = response.headers.get(signatures.HEADER, "")
        if not self._verifier.accepts(signature, signatures.answer_statement(process, nonce, route, response.body)):
            raise AnnealError("the answer's signature does not verify", place=self._url)
        return dict(json.loads(response.body))
