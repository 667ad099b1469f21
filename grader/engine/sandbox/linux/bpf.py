"""Assemble a seccomp filter: a classic BPF program that returns an action for each system call."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

# The SECCOMP_RET_* actions.
ALLOW = 0x7FFF0000
NOTIFY = 0x7FC00000
ERRNO = 0x00050000  # the low 16 bits hold the errno

INSTRUCTION_BYTES = 8

# Opcodes.
_LOAD = 0x20
_AND = 0x54
_JUMP_IF_EQUAL = 0x15
_JUMP_IF_AT_LEAST = 0x35
_RETURN = 0x06

# Offsets in the kernel's `struct seccomp_data`.
_NUMBER_OFFSET = 0
_ARCH_OFFSET = 4
_ARGUMENTS_OFFSET = 16

_FULL_MASK = 0xFFFFFFFF

_Instructions = list[bytes]


class ArgumentEquals(NamedTuple):
    """A condition on one 32-bit half of an argument. The kernel reads an `int` from the lower."""

    argument_index: int
    value: int
    mask: int = _FULL_MASK
    is_upper_half: bool = False


class Rule(NamedTuple):
    action: int
    conditions: tuple[ArgumentEquals, ...] = ()


class _SyscallRange(NamedTuple):
    """Consecutive system call numbers that have the same instructions."""

    first_number: int
    instructions: _Instructions


def assemble_filter(audit_arch: int, rules: Mapping[int, list[Rule]], default_action: int) -> bytes:
    """Return a program that applies the first matching rule in `rules[syscall_number]`.

    It returns `default_action` if none matches, or if the calling convention is not `audit_arch`.
    """
    ranges: list[_SyscallRange] = []
    for number in range(max(rules) + 2):  # the last range covers every higher number
        instructions = _compile_rules(rules.get(number, []), default_action)
        if not ranges or ranges[-1].instructions != instructions:
            ranges.append(_SyscallRange(number, instructions))
    program = [
        _encode_instruction(_LOAD, _ARCH_OFFSET),
        _encode_instruction(_JUMP_IF_EQUAL, audit_arch, skip_if_true=1),
        _encode_instruction(_RETURN, default_action),
        _encode_instruction(_LOAD, _NUMBER_OFFSET),
        *_compile_binary_search(ranges),
    ]
    return b"".join(program)


def _compile_binary_search(ranges: list[_SyscallRange]) -> _Instructions:
    """Return instructions that branch to the one of `ranges` that holds the loaded number.

    The kernel loads a search tree faster than a linear list, and every process loads the filter.
    """
    if len(ranges) == 1:
        return ranges[0].instructions
    middle = len(ranges) // 2
    lower_branch = _compile_binary_search(ranges[:middle])
    upper_branch = _compile_binary_search(ranges[middle:])
    jump = _encode_instruction(
        _JUMP_IF_AT_LEAST, ranges[middle].first_number, skip_if_true=len(lower_branch)
    )
    return [jump, *lower_branch, *upper_branch]


def _compile_rules(rules: list[Rule], default_action: int) -> _Instructions:
    """Return instructions that select the first matching one of `rules`, or `default_action`."""
    instructions = []
    for rule in rules:
        instructions += _compile_rule(rule)
        if not rule.conditions:
            return instructions
    return [*instructions, _encode_instruction(_RETURN, default_action)]


def _compile_rule(rule: Rule) -> _Instructions:
    """Return instructions that return the action of `rule` if it matches, or fall through."""
    instructions = [_encode_instruction(_RETURN, rule.action)]
    for condition in rule.conditions:
        offset = _ARGUMENTS_OFFSET + 8 * condition.argument_index
        if condition.is_upper_half:
            offset += 4
        comparison = [_encode_instruction(_LOAD, offset)]
        if condition.mask != _FULL_MASK:
            comparison.append(_encode_instruction(_AND, condition.mask))
        comparison.append(
            _encode_instruction(_JUMP_IF_EQUAL, condition.value, skip_if_false=len(instructions))
        )
        instructions = comparison + instructions
    return instructions


def _encode_instruction(
    opcode: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0
) -> bytes:
    """Return a `struct sock_filter`. A jump skips `skip_if_true` or `skip_if_false` of them."""
    return struct.pack("<HBBI", opcode, skip_if_true, skip_if_false, operand)
