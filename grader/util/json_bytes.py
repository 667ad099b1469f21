"""Fast JSON encoding."""

import json

import msgspec


def encode_json(value: object) -> bytes:
    """Return `value` as compact JSON in UTF-8, or in ASCII if it has a lone surrogate."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # as a file name can have
        return json.dumps(msgspec.to_builtins(value)).encode()
