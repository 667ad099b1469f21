"""Add exports to a WebAssembly module, by editing its binary format."""

from collections.abc import Collection, Iterator

_HEADER_BYTES = 8
_CUSTOM_SECTION_ID = 0
_EXPORT_SECTION_ID = 7
_FUNCTION_NAMES_SUBSECTION_ID = 1
_NAME_SECTION_PREFIX = b"\x04name"
_FUNCTION_EXPORT_KIND = b"\0"


def add_exports(module: bytes, function_names: Collection[str]) -> bytes:
    """Return `module` with the internal functions `function_names` exported.

    Custom sections, which hold only names and metadata, are dropped.
    """
    sections = list(_iter_sections(memoryview(module)[_HEADER_BYTES:]))
    function_indices = _read_function_indices(sections)
    new_exports = []
    for function_name in function_names:
        name = function_name.encode()
        index = _encode_leb128(function_indices[name])
        new_exports.append(_encode_leb128(len(name)) + name + _FUNCTION_EXPORT_KIND + index)
    chunks: list[bytes | memoryview] = [module[:_HEADER_BYTES]]
    for section_id, body in sections:
        if section_id == _EXPORT_SECTION_ID:
            export_count, offset = _decode_leb128(body, 0)
            new_count = _encode_leb128(export_count + len(new_exports))
            body = memoryview(b"".join([new_count, body[offset:], *new_exports]))
        if section_id != _CUSTOM_SECTION_ID:
            chunks += [bytes([section_id]), _encode_leb128(len(body)), body]
    return b"".join(chunks)


def _iter_sections(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Yield the id and the body of each section or subsection in `data`."""
    while data:
        size, offset = _decode_leb128(data, 1)
        yield data[0], data[offset : offset + size]
        data = data[offset + size :]


def _read_function_indices(sections: list[tuple[int, memoryview]]) -> dict[bytes, int]:
    """Return each function's index by its name, from the name section among `sections`."""
    prefix_length = len(_NAME_SECTION_PREFIX)
    name_section = next(
        body[prefix_length:] for _, body in sections if body[:prefix_length] == _NAME_SECTION_PREFIX
    )
    name_map = dict(_iter_sections(name_section))[_FUNCTION_NAMES_SUBSECTION_ID]
    function_count, offset = _decode_leb128(name_map, 0)
    indices = {}
    for _ in range(function_count):
        index, offset = _decode_leb128(name_map, offset)
        name_length, offset = _decode_leb128(name_map, offset)
        indices[bytes(name_map[offset : offset + name_length])] = index
        offset += name_length
    return indices


def _decode_leb128(data: memoryview, offset: int) -> tuple[int, int]:
    """Return the unsigned LEB128 integer at `offset` in `data`, and the offset that follows it."""
    if data[offset] < 0x80:
        return data[offset], offset + 1
    high_bits, end_offset = _decode_leb128(data, offset + 1)
    return (data[offset] & 0x7F) | (high_bits << 7), end_offset


def _encode_leb128(number: int) -> bytes:
    """Return the unsigned LEB128 encoding of `number`."""
    if number < 0x80:
        return bytes([number])
    return bytes([(number & 0x7F) | 0x80]) + _encode_leb128(number >> 7)
