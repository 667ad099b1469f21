"""Parsing of the replies of a student's process."""

import json

import pytest

from grader.engine.judge.replies import parse_call_results
from grader.model.values import CallableInput, decode_value


@pytest.mark.parametrize("reply", [None, b"", b"{", b"[]", b"[{}]", b"[1]", b'[{"error": {}}]'])
def test_malformed_reply_gives_no_results(reply):
    assert parse_call_results(reply, 1) is None


def test_reply_cannot_carry_source_code():
    encoded = {"function": ["lambda x: x", []]}
    assert decode_value(encoded, is_input=True) == CallableInput("lambda x: x", {})
    assert parse_call_results(json.dumps([{"value": encoded}]).encode(), 1) is None
