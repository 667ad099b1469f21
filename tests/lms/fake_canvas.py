"""A local server that implements Canvas's documented API, with fault injection."""

import email
import json
import re
import threading
from datetime import datetime, timedelta, timezone
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "7~made-up-token"
TEACHER_ID = 900  # the owner of the token
ASSISTANT_ID = 901
ASSIGNMENT_PATH = "/api/v1/courses/1/assignments/2"
INCLUDES = {"user", "submission_comments", "submission_history"}
PAGE_SIZE = 2


class FakeCanvas(ThreadingHTTPServer):
    """One assignment, served on a loopback port.

    `faults` holds pairs of a regular expression for "METHOD path" and a fault, each used once. A
    fault is an HTTP status, "drop before", "drop after", "truncate", "grade only", "comment only",
    or a function that is called before the request is handled and may return one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.assignment = {"id": 2, "course_id": 1, "name": "Lab", "points_possible": 50}
        self.grading_scheme = {}  # points by label
        self.submissions = {}  # by user id
        self.grade_history = {}  # by user id, newest first
        self.files = {}  # contents by URL path
        self.uploads = []  # files for comments
        self.requests = []  # pairs of "METHOD path" and the Authorization header
        self.faults = []
        self.allows_includes = True  # False for a scoped token whose key lacks that option
        self.file_host = self  # the server that files are downloaded from and uploaded to
        self.pagination_host = self  # the server that "next" links point to
        self.api_host = self  # the server that this one receives uploads for
        self._time = datetime(2027, 1, 4)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def enroll(self, user_id, **fields):
        """Return the submission of `user_id`. Create it, with `fields`, if there is none."""
        defaults = {
            "user_id": user_id,
            "user": {"name": f"Sample {user_id}", "login_id": f"sample{user_id}"},
            "attempt": None,
            "score": None,
            "grader_id": None,
            "posted_at": None,
            "submission_comments": [],
            "submission_history": [],
        }
        return self.submissions.setdefault(user_id, defaults | fields)

    def advance_clock(self):
        """Advance the clock by a minute, and return the time as Canvas formats it."""
        self._time += timedelta(minutes=1)
        return f"{self._time.isoformat()}Z"

    def set_grade(self, user_id, score, grader_id=ASSISTANT_ID, excused=False):
        """Enter `score`, or clear it if None. `grader_id` None is the missing-submission policy."""
        submission = self.enroll(user_id)
        history = self.grade_history.setdefault(user_id, [])
        if submission["score"] is None and not submission.get("excused"):
            del history[:1]  # a first grade creates no new version
        submission.update(
            entered_score=score,
            score=None if score is None else score - submission.get("points_deducted", 0),
            grader_id=grader_id,
            excused=excused,
            grade_matches_current_submission=True,
            graded_at=self.advance_clock(),
        )
        history.insert(0, dict(submission))
        if not self.assignment.get("post_manually"):
            submission["posted_at"] = self.advance_clock()

    def post_grades(self):
        """Make every grade visible to its student, as Post Grades in the gradebook does."""
        for submission in self.submissions.values():
            submission["posted_at"] = self.advance_clock()

    def submit(self, user_id, text, filename="lab.py", **fields):
        """Add an attempt by `user_id`, with one file that contains `text`."""
        submission = self.enroll(user_id, **fields)
        attempt_number = (submission["attempt"] or 0) + 1
        path = f"/files/{user_id}/{attempt_number}"
        self.file_host.files[path] = text.encode()
        attachment = {
            "id": 9000 + len(self.file_host.files),
            "display_name": filename,
            "size": len(text.encode()),
            "url": self.url + path,
        }
        version = {
            "attempt": attempt_number,
            "attachments": [attachment],
            "submitted_at": self.advance_clock(),
        }
        submission.update(version, grade_matches_current_submission=submission["score"] is None)
        submission["submission_history"].append(version)

    def get_scores(self):
        """Return the scores by user id."""
        return {user_id: submission["score"] for user_id, submission in self.submissions.items()}

    def get_comments(self, user_id):
        """Return the text of each comment to `user_id`, oldest first."""
        return [comment["comment"] for comment in self.submissions[user_id]["submission_comments"]]

    def get_pages(self, user_id):
        """Return the text of each file attached to a comment to `user_id`, oldest first."""
        return [
            self.uploads[file_id]["text"]
            for comment in self.submissions[user_id]["submission_comments"]
            for file_id in comment["attachment_ids"]
        ]


def strip_tags(comment):
    """Return the text that Canvas displays for `comment`, which it parses as HTML."""
    fragments = []
    parser = HTMLParser()
    parser.handle_data = fragments.append
    parser.feed(comment)
    return "".join(fragments)


class RequestHandler(BaseHTTPRequestHandler):
    """Each method that handles a route returns a status, a content and optionally headers."""

    def log_message(self, *arguments):
        pass

    def date_time_string(self, timestamp=None):
        now = datetime.fromisoformat(self.server.advance_clock().removesuffix("Z"))
        return super().date_time_string(now.replace(tzinfo=timezone.utc).timestamp())

    def do_GET(self):
        url = urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request_line = f"{self.command} {url.path}"
        self.server.requests.append((request_line, self.headers.get("Authorization")))
        fault = self.pop_fault(request_line)
        if isinstance(fault, int):
            self.write_response(fault, b"Rate Limit Exceeded" if fault in (403, 429) else b"Oops")
        elif fault != "drop before":
            response = self.dispatch(url.path, dict(parse_qsl(url.query or self.body)), fault)
            if fault != "drop after":
                self.write_response(*response, is_truncated=fault == "truncate")

    do_PUT = do_POST = do_GET

    def pop_fault(self, request_line):
        """Remove and return the first fault that matches `request_line`, or return None."""
        for index, (pattern, fault) in enumerate(self.server.faults):
            if re.search(pattern, request_line):
                del self.server.faults[index]
                return fault() if callable(fault) else fault
        return None

    def dispatch(self, path, fields, fault):
        """Handle the routes of file storage, which need no token, and then those of the API."""
        canvas = self.server
        if path in canvas.files:
            return 200, canvas.files[path]
        if path.startswith("/files/"):
            return 302, b"", {"Location": canvas.file_host.url + path}
        if path.startswith("/storage/"):
            return self.finish_upload(int(path.rpartition("/")[2]))
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"errors": "Invalid access token"}, {"WWW-Authenticate": "Bearer"}
        if path.startswith("/api/v1/files/"):
            return 200, {"id": int(path.split("/")[4])}
        if path == "/api/v1/courses/1/gradebook_history/feed":
            return 200, canvas.grade_history.get(int(fields["user_id"]), [])
        if path == ASSIGNMENT_PATH:
            return 200, canvas.assignment
        if path == f"{ASSIGNMENT_PATH}/submissions":
            return self.list_submissions(path, int(fields.get("page", 0)))
        if not path.startswith(f"{ASSIGNMENT_PATH}/submissions/"):
            return 404, {}
        user_id = int(path.split("/")[8])
        if path.endswith("/comments/files"):
            return self.start_upload(user_id, fields["name"])
        return self.update_submission(user_id, fields, fault)

    def list_submissions(self, path, start):
        """Respond with the page of submissions that begins at index `start`."""
        submissions = list(self.server.submissions.values())
        end = start + PAGE_SIZE
        headers = {}
        if end < len(submissions):
            headers["link"] = f'<{self.server.pagination_host.url}{path}?page={end}>; rel="next"'
        page = submissions[start:end]
        if not self.server.allows_includes:
            page = [{name: item[name] for name in item.keys() - INCLUDES} for item in page]
        return 200, page, headers

    def start_upload(self, user_id, filename):
        """Respond with the URL and the signed fields for a file for `user_id`."""
        canvas = self.server
        canvas.uploads.append({"user_id": user_id, "name": filename})
        canvas.file_host.api_host = canvas
        url = f"{canvas.file_host.url}/storage/{len(canvas.uploads) - 1}"
        return 200, {"upload_url": url, "upload_params": {"key": "signed"}}

    def finish_upload(self, file_id):
        """Store the file from a form that has the signed field first and the file second."""
        canvas = self.server.api_host
        form = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n{self.body}"
        key, file = email.message_from_string(form).get_payload()
        if key.get_payload() != "signed":
            return 403, b"Access denied"
        canvas.uploads[file_id]["text"] = file.get_payload()
        return 303, b"", {"Location": f"{canvas.url}/api/v1/files/{file_id}/create_success"}

    def update_submission(self, user_id, fields, fault):
        """Apply any grade and comment in `fields`, and respond with the submission."""
        canvas = self.server
        submission = canvas.submissions[user_id]
        comment = fields.get("comment[text_comment]", "")
        file_ids = [int(fields["comment[file_ids][]"])] if "comment[file_ids][]" in fields else []
        if any(canvas.uploads[file_id]["user_id"] != user_id for file_id in file_ids):
            return 401, {"errors": "user not authorized to perform that action"}
        if len(comment) > 65_535:
            return 400, {"errors": "comment is too long"}
        if fault != "comment only":
            self.update_grade(user_id, fields)
        if comment and fault != "grade only":
            submission["submission_comments"].append(
                {
                    "author_id": TEACHER_ID,
                    "comment": strip_tags(comment),
                    "attachment_ids": file_ids,
                }
            )
        status = 500 if fault in ("grade only", "comment only") else 200
        return status, submission

    def update_grade(self, user_id, fields):
        """Apply any excuse or grade in `fields`. A grade may be a label of the grading scheme."""
        canvas = self.server
        if fields.get("submission[excuse]") == "true":
            canvas.set_grade(user_id, None, TEACHER_ID, excused=True)
        if grade := fields.get("submission[posted_grade]"):
            points = float(grade)
            if fields.get("prefer_points_over_scheme") != "true":
                points = canvas.grading_scheme.get(grade, points)
            canvas.set_grade(user_id, points, TEACHER_ID)

    def write_response(self, status, content, headers=None, is_truncated=False):
        """Send `content`, as JSON unless it is bytes. If `is_truncated`, send half of it."""
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_truncated else body)
