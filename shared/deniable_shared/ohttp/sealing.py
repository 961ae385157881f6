"""Seal and open messages, as RFC 9458 section 4 says. pyhpke does the cryptography."""

from __future__ import annotations

import struct
from collections.abc import Mapping

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pyhpke import (
    AEADId,
    CipherSuite,
    ContextInterface,
    KDFId,
    KEMId,
    KEMKey,
    KEMKeyPair,
    OpenError,
)

from deniable_shared import entropy
from deniable_shared.ohttp import BadMessage, UnknownKey
from deniable_shared.ohttp.keys import AEAD, KDF, KEM, KEY_BYTES, KeyConfig

_SUITE = CipherSuite.new(KEMId(KEM), KDFId(KDF), AEADId(AEAD))
_HASH = SHA256()
_HEADER = struct.Struct(">BHHH")
_REQUEST_LABEL, _RESPONSE_LABEL = b"message/bhttp request\0", b"message/bhttp response"
_SECRET_BYTES, _NONCE_BYTES, _TAG_BYTES = 16, 12, 16
REQUEST_OVERHEAD = _HEADER.size + KEY_BYTES + _TAG_BYTES


class GatewayKey:
    """A private key. Any KEY_BYTES random bytes are one, and its repr shows none of them."""

    def __init__(self, key_id: int, secret: bytes) -> None:
        self._pair = _key_pair(secret)
        self.config = KeyConfig(key_id, self._pair.public_key.to_public_bytes())

    def recipient(self, encapsulated: bytes, info: bytes) -> ContextInterface:
        return _SUITE.create_recipient_context(encapsulated, self._pair.private_key, info)


class ResponseSeal:
    """What both ends know after a request, and what ties one response to it."""

    def __init__(self, encapsulated: bytes, context: ContextInterface) -> None:
        self._encapsulated = encapsulated
        self._secret = context.export(_RESPONSE_LABEL, _SECRET_BYTES)

    def seal_response(self, message: bytes) -> bytes:
        salt = entropy.token(_SECRET_BYTES)
        cipher, nonce = self._cipher(salt)
        return salt + cipher.encrypt(nonce, message, None)

    def open_response(self, sealed: bytes) -> bytes:
        cipher, nonce = self._cipher(sealed[:_SECRET_BYTES])
        try:
            return cipher.decrypt(nonce, sealed[_SECRET_BYTES:], None)
        except InvalidTag:
            raise BadMessage("the reply is not the gateway's answer to this request") from None

    def _cipher(self, salt: bytes) -> tuple[AESGCM, bytes]:
        salt = self._encapsulated + salt
        key = HKDF(_HASH, _SECRET_BYTES, salt, b"key").derive(self._secret)
        return AESGCM(key), HKDF(_HASH, _NONCE_BYTES, salt, b"nonce").derive(self._secret)


def seal_request(config: KeyConfig, message: bytes) -> tuple[bytes, ResponseSeal]:
    """Each call uses a new key pair, so two tries of one batch cannot be linked."""
    header = _HEADER.pack(config.key_id, KEM, KDF, AEAD)
    encapsulated, context = _sender(config.public_key, _REQUEST_LABEL + header)
    return header + encapsulated + context.seal(message), ResponseSeal(encapsulated, context)


def seal_once(public_key: bytes, info: bytes, message: bytes) -> bytes:
    encapsulated, context = _sender(public_key, info)
    return encapsulated + context.seal(message)


def open_request(keys: Mapping[int, GatewayKey], sealed: bytes) -> tuple[bytes, ResponseSeal]:
    if len(sealed) < REQUEST_OVERHEAD:
        raise BadMessage("the sealed request is cut short")
    key_id, *suite = _HEADER.unpack_from(sealed)
    if key_id not in keys:
        raise UnknownKey(f"this gateway has no key {key_id}")
    if suite != [KEM, KDF, AEAD]:
        raise UnknownKey("this gateway takes only X25519, HKDF-SHA256 and AES-128-GCM")
    start = _HEADER.size + KEY_BYTES
    encapsulated = sealed[_HEADER.size : start]
    try:
        context = keys[key_id].recipient(encapsulated, _REQUEST_LABEL + sealed[: _HEADER.size])
        return context.open(sealed[start:]), ResponseSeal(encapsulated, context)
    except (OpenError, ValueError):  # the latter for a public key of low order
        raise BadMessage("the request was altered, cut short, or sealed to another key") from None


def _sender(public_key: bytes, info: bytes) -> tuple[bytes, ContextInterface]:
    recipient, own = _SUITE.kem.deserialize_public_key(public_key), entropy.token(KEY_BYTES)
    return _SUITE.create_sender_context(recipient, info, eks=_key_pair(own))


def _key_pair(secret: bytes) -> KEMKeyPair:
    private = X25519PrivateKey.from_private_bytes(secret)
    return KEMKeyPair(*map(KEMKey.from_pyca_cryptography_key, (private, private.public_key())))
