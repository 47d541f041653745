"""Ed25519 signatures on bundles.

The server signs each answer, and not the bundle alone: the signature covers the process that was asked for and a
nonce that the asker chose. So neither an older bundle nor another process's can be played back to an interceptor.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from anneal.errors import InputError

HEADER = "anneal-signature"


def _text(raw: bytes) -> str:
    return urlsafe_b64encode(raw).decode().rstrip("=")


def _raw(text: str) -> bytes:
    return urlsafe_b64decode(text + "=" * (-len(text) % 4))


def etag_of(bundle: bytes) -> str:
    return f'"{sha256(bundle).hexdigest()}"'


def statement(process: str, nonce: str, etag: str) -> bytes:
    """What is signed. `process` is empty for the default one, and comes last since it alone may hold a line break."""
    return f"anneal bundle\n{nonce}\n{etag}\n{process}".encode()


def answer_statement(process: str, nonce: str, route: str, body: bytes) -> bytes:
    """What is signed about an escalated call. The route names the call, and whether it is read or used."""
    return f"anneal answer\n{nonce}\n{etag_of(body)}\n{route}\n{process}".encode()


class Signer:
    def __init__(self, seed: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(seed))
        self.public_key = _text(self._key.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> str:
        return _text(self._key.sign(message))


class Verifier:
    def __init__(self, *public_keys: str) -> None:
        """Several, while a fleet moves from one key to the next."""
        try:
            self._keys = [Ed25519PublicKey.from_public_bytes(_raw(key)) for key in public_keys]
        except ValueError:
            hint = "give the whole token, or the public key that `anneal token list` prints"
            raise InputError("there is no valid key to verify bundles with", hint=hint) from None

    def accepts(self, signature: str, message: bytes) -> bool:
        for key in self._keys:
            with suppress(InvalidSignature, ValueError):
                key.verify(_raw(signature), message)
                return True
        return False
