"""Measure how an operation's cost grows, independently of the machine and its load."""

import sys


def repeat_template(template, count):
    """Return `count` copies of `template`, with `{i}` as the index and `{next}` as the next one."""
    return "".join(template.format(i=i, next=i + 1) for i in range(count))


def count_trace_events(operation, size):
    """Return the number of Python lines, calls and returns that `operation(size)` executes."""
    event_count = 0

    def trace_event(frame, event, argument):
        nonlocal event_count
        event_count += 1
        return trace_event

    previous_tracer = sys.gettrace()
    sys.settrace(trace_event)
    try:
        operation(size)
    finally:
        sys.settrace(previous_tracer)
    return event_count


def assert_linear_growth(operation, size=100):
    """Assert that `operation(4 * size)` costs under 4.5 times as much as `operation(size)`."""
    operation(2)  # keeps imports out of the counts
    assert count_trace_events(operation, 4 * size) < 4.5 * count_trace_events(operation, size)
