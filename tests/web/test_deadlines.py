"""An upload is timed when it arrives, whenever it is handled."""

import socket
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from urllib3 import encode_multipart_formdata

from grader.web import arrival
from tests.support import require_available
from tests.web.student_support import (
    CODE_FIELD,
    CORRECT_CODE,
    close_assignment,
    count_submissions,
    save_draft,
    update_dates,
)
from tests.web.support import STUDENT_PATH, build_source, is_rejected, wait_until

MARGIN_SECONDS = 0.05  # more than the resolution of the kernel's clock


def encode_upload(service, student, source):
    """Return the bytes of an HTTP request in which `student` uploads `source`."""
    fields = student.find_form(STUDENT_PATH, "/upload").values.to_dict()
    body, content_type = encode_multipart_formdata(fields | {"files": ("lab.py", source)})
    cookie = student.client.get_cookie(service.app.config["SESSION_COOKIE_NAME"])
    headers = (
        f"POST {STUDENT_PATH}/upload HTTP/1.0\r\nCookie: {cookie.key}={cookie.value}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return headers.encode() + body


def connect_to(service):
    return closing(socket.create_connection(("127.0.0.1", urlsplit(service.base_url).port), 60))


def close_after_margin(service):
    """Close the assignment, clearly later than what came before and earlier than what follows."""
    closes_at = service.offering.clock() + MARGIN_SECONDS
    update_dates(service, closes_at=closes_at)
    wait_until(lambda: service.offering.clock() > closes_at + MARGIN_SECONDS)


def upload_at(student, source, arrived_at):
    """Upload `source` as a request that the server timed at `arrived_at`."""
    student.client.environ_base[arrival.ARRIVAL_TIME_KEY] = arrived_at
    return student.submit_source(source)


def test_upload_that_arrived_in_time_is_accepted_by_a_stalled_server(service):
    require_available(sys.platform == "linux", "Linux")
    request = encode_upload(service, service.add_user("Ash Sample"), build_source())
    with connect_to(service) as connection:
        connection.sendall(request)
        close_after_margin(service)
        with service.listen():
            connection.recv(1)
    assert count_submissions(service) == 1


def test_upload_whose_last_byte_is_late_is_refused(service):
    request = encode_upload(service, service.add_user("Ash Sample"), build_source())
    with service.listen(), connect_to(service) as connection:
        connection.sendall(request[:-1])
        close_after_margin(service)
        connection.sendall(request[-1:])
        assert b"?rejected=" in b"".join(iter(lambda: connection.recv(4096), b""))
    assert count_submissions(service) == 0


@pytest.mark.parametrize(("seconds", "is_accepted"), [(59.999, True), (60, False)])
def test_deadline_includes_its_whole_minute(service, seconds, is_accepted):
    ash = service.add_user("Ash Sample")
    service.set_policy(closes_at="2021-01-01T00:00", time_zone="UTC")
    assert is_rejected(upload_at(ash, build_source(), 1609459200 + seconds)) != is_accepted


def test_later_arrival_counts_although_it_was_stored_first(service):
    ash, now = service.add_user("Ash Sample"), service.offering.clock()
    upload_at(ash, build_source(), now - 1)
    upload_at(ash, build_source(has_code=False), now - 2)
    assert service.get_scores() == {"ash": 6}


def test_submitted_draft_does_not_shut_out_an_upload_that_arrived_in_time(service):
    update_dates(service, max_attempts=1)
    ash = service.add_user("Ash Sample")
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    arrived_at = service.offering.clock()
    close_assignment(service)
    upload_at(ash, build_source(has_code=False), arrived_at)
    assert service.get_scores() == {"ash": 2}
