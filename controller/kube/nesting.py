"""Decoding what the server sends, however deeply a tenant has nested it."""

import re
from typing import Any

import msgspec

# The server stores 10,000 levels. Python gives up near 1,000, which would end a shared watch.
MAX_DEPTH = 256
# What decodes with this much to spare also decodes again, wherever in the stack that happens.
_HEADROOM = 48

_TOKENS = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')


def decode_reply(data: bytes) -> Any:
    if data.count(b"{") + data.count(b"[") <= MAX_DEPTH:
        return msgspec.json.decode(data)
    try:
        decoded = msgspec.json.decode(b"".join((b"[" * _HEADROOM, data, b"]" * _HEADROOM)))
    except RecursionError:
        return msgspec.json.decode(cut_deep_values(data))
    for _ in range(_HEADROOM):
        if len(decoded) != 1:
            raise msgspec.DecodeError("the reply is not one JSON value")
        decoded = decoded[0]
    return decoded


def cut_deep_values(data: bytes) -> bytes:
    kept, resume, depth = [], 0, 0
    for token in _TOKENS.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept += [data[resume : token.start()], b'"(nested too deeply)"']
        elif token[0] in b"]}":
            depth -= 1
            if depth == MAX_DEPTH:
                resume = token.end()
    return b"".join([*kept, data[resume:]])
