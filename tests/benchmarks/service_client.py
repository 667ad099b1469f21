"""Run `grader serve`, and send it requests over loopback."""

import re
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
from urllib3 import encode_multipart_formdata

from tests.benchmarks.timing import ENVIRONMENT
from tests.support import ROOT, build_command

TIMEOUT_SECONDS = 600


class Response(NamedTuple):
    status: int
    text: str
    headers: str

    @property
    def location(self):
        return re.search(r"Location: (\S+)", self.headers)[1]


class HttpClient:
    """A user who is signed in by `link_url`. It uses raw sockets, to leave CPU to the service."""

    def __init__(self, link_url):
        url = urlsplit(link_url)
        self.port = url.port
        self.cookie = ""
        self.request(url.path)
        page = self.request(self.request_location("/")).text
        self.csrf_token = re.search(r'name="csrf_token" value="([^"]+)"', page)[1]

    def encode_request(self, path, **form):
        """Return the bytes of a POST of `form` to `path`, or of a GET if there is no `form`."""
        method, body, content_type = "GET", b"", "text/plain"
        if form:
            method = "POST"
            tokens = {"csrf_token": self.csrf_token, "request_id": secrets.token_hex(8)}
            body, content_type = encode_multipart_formdata(form | tokens)
        headers = (
            f"{method} {path} HTTP/1.0\r\nHost: 127.0.0.1:{self.port}\r\nCookie: {self.cookie}\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return headers.encode() + body

    def send_request(self, request_bytes):
        """Send `request_bytes`, and return the connection for `read_response`."""
        connection = socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS)
        connection.sendall(request_bytes)
        return connection

    def read_response(self, connection):
        with connection:
            response_bytes = b"".join(iter(lambda: connection.recv(2**16), b""))
        header_bytes, _, content = response_bytes.partition(b"\r\n\r\n")
        headers = header_bytes.decode()
        if cookie := re.search(r"Set-Cookie: ([^;]+)", headers):
            self.cookie = cookie[1]
        return Response(int(headers.split(None, 2)[1]), content.decode("utf-8-sig"), headers)

    def request(self, path, **form):
        """Return the response to `encode_request(path, **form)`, which must not be a refusal."""
        response = self.read_response(self.send_request(self.encode_request(path, **form)))
        assert response.status < 400, (path, response.status)
        assert "rejected=" not in response.headers, path
        return response

    def request_location(self, path):
        """Return where `path` redirects to, or `path` if it does not."""
        response = self.request(path)
        return response.location if response.status == 303 else path

    def upload(self, slug, source):
        self.request(f"/assignments/{slug}/upload", files=("lab.py", source))

    def has_feedback(self, slug):
        return self.request(f"/assignments/{slug}/feedback").status == 200

    def wait_for_feedback(self, slug):
        for _ in range(TIMEOUT_SECONDS):
            if self.has_feedback(slug):
                return
            time.sleep(1)
        raise TimeoutError(f"no feedback after {TIMEOUT_SECONDS} s")


@contextmanager
def run_service(*arguments):
    """Run `grader serve` with `arguments`; yield its process and its owner's client."""
    command = build_command("serve", *arguments, "--port", 0)
    with subprocess.Popen(
        command, cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            link_line = next(line for line in process.stdout if "/link/" in line)
            yield psutil.Process(process.pid), HttpClient(link_line.split()[-1])
        finally:
            process.kill()  # a clean stop would first write every output directory
