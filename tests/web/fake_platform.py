"""A fake LTI platform on loopback, which accepts and refuses requests as Canvas or Moodle does."""

import socket
import time
from datetime import datetime, timezone
from functools import cache
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, abort, redirect, render_template_string, request

from grader.services.lms.context_refresh import REFRESH_INTERVAL_SECONDS
from tests.support import LAB
from tests.web.support import BrowserClient, serve_app, wait_until

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
AGS_CLAIM = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/"
MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
ASSISTANT_ROLE = MEMBERSHIP.replace("#", "/Instructor#TeachingAssistant")
CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
ROSTER_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
SETTINGS_PATH = "/staff/lms"
DATE_VARIABLES = {
    "opens_at": "$ResourceLink.available.startDateTime",
    "due_at": "$ResourceLink.submission.endDateTime",
    "closes_at": "$ResourceLink.available.endDateTime",
}
AUTO_SUBMIT_PAGE = """<form method="post" action="{{ url }}">{% for name, value in form.items() %}
<input type="hidden" name="{{ name }}" value="{{ value }}">{% endfor %}</form>
<script>document.forms[0].submit()</script>"""


@cache
def get_private_key(owner="platform"):
    """Return the RSA key of `owner`, which is generated once."""
    private_key = rsa.generate_private_key(65537, 2048)
    return jwt.PyJWK(jwt.algorithms.RSAAlgorithm.to_jwk(private_key, as_dict=True))


class FakePlatform:
    """The LMS of `service`. Context `c<n>` has the line item `<n>`, and those of `add_link`.

    Only a context in `rosters` has the roster service, and refuses scores for others than its own.
    """

    def __init__(self, service):
        self.service = service
        self.rules = "canvas"
        self.app = Flask(__name__)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://localhost:{self._listener.getsockname()[1]}"
        self.scores_by_line_item = {1: {}, 2: {}}  # (points, max points) by subject
        self.posts = []  # the bodies of accepted scores, each with its `line_item`
        self.refused_posts = []
        self.created_line_items = []
        self.faults = []  # statuses for the next posts; a negative one is sent after storing
        self.before_post = lambda: None
        self.has_attempts_left = True
        self.is_published = True
        self.submission_times = {}  # that Canvas recorded, by line item and subject
        self.links = {1: (1, LAB), 2: (2, LAB)}  # the context and assignment, by line item
        self.dates = {}  # Unix times by name, by line item or by line item and subject
        self.rosters = {}  # roles by subject, by context
        self.page_size = 50
        self.before_roster_page = lambda page_number: None  # it may return the response
        self.refused_scopes = set()
        self.access_tokens = set()
        self.registered_tool = None
        self.user_agents = set()
        self.app.before_request(lambda: self.user_agents.add(request.user_agent.string))
        self.app.get("/keys")(self.get_key_set)
        self.app.post("/token")(self.grant_token)
        self.app.get("/items")(self.list_line_items)
        self.app.post("/items")(self.create_line_item)
        self.app.post("/items/<int:line_item>/scores")(self.receive_score)
        self.app.get("/items/<int:line_item>/results")(self.list_results)
        self.app.get("/items/<int:line_item>")(self.get_line_item)
        self.app.get("/members/<int:context>")(self.list_members)
        self.app.get("/links/<int:line_item>/<subject>")(self.open_link)
        self.app.get("/auth")(self.authenticate_user)
        self.app.get("/configuration")(self.get_configuration)
        self.app.post("/register")(self.register_tool)

    @property
    def scores(self):
        return self.scores_by_line_item[1]

    def listen(self):
        return serve_app(self.app, self._listener)

    def register_manually(self, **changes):
        values = {
            "issuer": self.url,
            "client_id": "tool",
            "login_url": f"{self.url}/auth",
            "token_url": f"{self.url}/token",
            "keys_url": f"{self.url}/keys",
            "deployments": "d1",
        }
        return self.service.owner.submit_form(SETTINGS_PATH, "/platforms", **values | changes)

    def admit_context(self, context=1, **values):
        """Launch from `context` as an instructor, and have the owner admit it."""
        self.launch("Oak", "Instructor", context=context)
        return self.service.owner.submit_form(SETTINGS_PATH, "/admit", **values)

    def add_link(self, context, slug):
        """Add a graded link to the assignment `slug` in `context`, and return its line item."""
        line_item = max(self.links) + 1
        self.links[line_item], self.scores_by_line_item[line_item] = (context, slug), {}
        return line_item

    def build_link_claims(self, line_item, subject):
        """Return the claims of a launch of `line_item` by `subject`, with their own dates."""
        dates = self.dates.get(line_item, {}) | self.dates.get((line_item, subject), {})
        custom = {"assignment": self.links[line_item][1], **DATE_VARIABLES}
        if self.rules == "canvas":
            custom |= {name: _format_time(time) for name, time in dates.items() if time}
        return {
            f"{CLAIM}resource_link": {"id": f"r{line_item}"},
            f"{CLAIM}custom": custom,
            AGS_CLAIM: self.build_endpoint(line_item, ("score", "result.readonly", "lineitem")),
        }

    def build_endpoint(self, line_item, scopes=("score", "result.readonly")):
        return {
            "scope": [SCOPE + scope for scope in scopes],
            "lineitem": line_item and f"{self.url}/items/{line_item}?type=7",
            "lineitems": f"{self.url}/items",
        }

    def sign_launch(self, browser, subject, role="Learner", context=1, key=None, claims=None):
        """Log `browser` in, and return the form that the platform has it post.

        `claims` replace the usual ones, and None removes one.
        """
        login = {"iss": self.url, "login_hint": subject, "client_id": "tool"}
        location = browser.client.post("/lti/login", data=login).location
        parameters = dict(parse_qsl(urlsplit(location).query))
        return self._sign_form(parameters, subject, role, context, key, claims)

    def _sign_form(self, parameters, subject, role, context, key, claims):
        """Return the form that answers the authentication request `parameters`."""
        now = int(time.time())
        default_claims = {
            "iss": self.url,
            "aud": "tool",
            "sub": subject,
            "iat": now,
            "exp": now + 60,
            "nonce": parameters["nonce"],
            "name": f"{subject} Sample",
            f"{CLAIM}message_type": "LtiResourceLinkRequest",
            f"{CLAIM}version": "1.3.0",
            f"{CLAIM}deployment_id": "d1",
            f"{CLAIM}roles": _list_role_uris(role),
            f"{CLAIM}lis": [],
            f"{CLAIM}context": {"id": f"c{context}", "title": "Linear algebra"},
            f"{CLAIM}resource_link": {"id": "r1"},
            f"{CLAIM}custom": {"assignment": LAB},
            AGS_CLAIM: self.build_endpoint(context),
        }
        if context in self.rosters:
            roster_url = f"{self.url}/members/{context}"
            default_claims[ROSTER_CLAIM] = {"context_memberships_url": roster_url}
        merged = default_claims | (claims or {})
        payload = {name: value for name, value in merged.items() if value is not None}
        token = jwt.encode(payload, key or get_private_key(), "RS256", {"kid": "one"})
        return {"state": parameters["state"], "id_token": token}

    def launch(self, subject, role="Learner", headers=None, **options):
        """Return a new browser after a launch, with its `response` and `user_id`."""
        browser = BrowserClient(self.service)
        form = self.sign_launch(browser, subject, role, **options)
        browser.response = browser.client.post(
            "/lti/launch", data=form, headers=headers, follow_redirects=True
        )
        with browser.client.session_transaction() as session:
            browser.user_id = session.get("user_id")
        return browser

    def wait_for_sync(self):
        """Wait until no score is due or in flight, but for those that have failed."""
        self.service.wait_for_grading()
        self.service.runtime.wake_workers()
        statement = "SELECT 1 FROM grade_sync WHERE due_at < ? AND error = ''"
        wait_until(lambda: not self.service.query(statement, self.service.offering.clock() + 600))

    def refresh_contexts(self):
        """Have the service read every roster and column now, and wait until it has."""
        with self.service.offering.begin_write() as transaction:
            started_at = transaction.now
            statement = "UPDATE lti_context SET refresh_at = ?"
            transaction.session.connection().exec_driver_sql(statement, (started_at,))
        self.service.runtime.wake_workers()
        statement = (  # the refresh has not begun, or has not ended
            "SELECT 1 FROM lti_context WHERE is_admitted "
            "AND (refresh_at <= ? OR coalesce(refreshed_at, 0) < refresh_at - ?)"
        )
        wait_until(lambda: not self.service.query(statement, started_at, REFRESH_INTERVAL_SECONDS))

    def open_link(self, line_item, subject):
        """Begin a browser's launch of `line_item`."""
        login = {"iss": self.url, "login_hint": subject, "lti_message_hint": line_item}
        return redirect(f"{self.service.base_url}/lti/login?{urlencode(login)}")

    def authenticate_user(self):
        subject, line_item = request.args["login_hint"], int(request.args["lti_message_hint"])
        context = self.links[line_item][0]
        title = {f"{CLAIM}context": {"id": f"c{context}", "title": f"Course {context}"}}
        claims = self.build_link_claims(line_item, subject) | title
        role = self.rosters[context][subject]
        form = self._sign_form(request.args, subject, role, context, None, claims)
        return render_template_string(AUTO_SUBMIT_PAGE, url=request.args["redirect_uri"], form=form)

    def decode_tool_token(self, token, audience):
        """Return the claims of `token`, which the tool signed for `audience`."""
        key = jwt.PyJWK(BrowserClient(self.service).get("/lti/keys").json["keys"][0])
        assert jwt.get_unverified_header(token)["kid"] == key.key_id
        # Like Moodle, this refuses a future `iat`.
        claims = jwt.decode(token, key, ["RS256"], audience=audience, issuer="tool")
        assert self.rules != "canvas" or time.time() - claims["iat"] <= 300
        return claims

    def get_key_set(self):
        public_key = get_private_key().key.public_key()
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(public_key, as_dict=True)
        return {"keys": [jwk | {"kid": "one", "use": "sig"}]}

    def grant_token(self):
        claims = self.decode_tool_token(request.form["client_assertion"], f"{self.url}/token")
        if request.form["scope"] in self.refused_scopes:
            return {"error": "invalid_scope", "error_description": "Scope not granted"}, 400
        self.access_tokens.add((f"Bearer {claims['jti']}", request.form["scope"]))
        return {"access_token": claims["jti"], "expires_in": 3600}

    def is_authorized(self, scope):
        return (request.headers["Authorization"], SCOPE + scope) in self.access_tokens

    def receive_score(self, line_item):
        assert request.content_type == "application/vnd.ims.lis.v1.score+json"
        scores = self._open_line_item(line_item, "score")
        self.before_post()
        fault = self.faults.pop(0) if self.faults else 0
        if fault > 0:
            return "Down for now", fault
        post = request.json | {"line_item": line_item}
        subject, is_canvas = post["userId"], self.rules == "canvas"
        options = {"new_submission": True} | post.get(CANVAS_SUBMISSION, {}) if is_canvas else {}
        if is_canvas:
            refusal = self._check_canvas_post(post, options)
        else:
            refusal = self._check_moodle_post(post)
        if refusal:
            self.refused_posts.append(post)
            return refusal
        self.posts.append(post)
        if options.get("new_submission"):
            submitted_at = post.get("submission", {}).get("submittedAt", post["timestamp"])
            self.submission_times[line_item, subject] = _parse_time(submitted_at)
        progresses = ("FullyGraded", "PendingManual") if is_canvas else ("FullyGraded",)
        if "scoreGiven" not in post or post["gradingProgress"] not in progresses:
            scores.pop(subject, None)
        elif not (options.get("prioritize_non_tool_grade") and subject in scores):
            scores[subject] = post["scoreGiven"], post["scoreMaximum"]
        return "", -fault or 200

    def get_line_item(self, line_item):
        self._open_line_item(line_item, "lineitem")
        dates = self.dates.get(line_item, {}) if self.rules == "canvas" else {}
        fields = {"startDateTime": dates.get("opens_at"), "endDateTime": dates.get("due_at")}
        times = {name: _format_time(time) for name, time in fields.items() if time}
        return {"id": request.url, "scoreMaximum": 10, **times}

    def list_members(self, context):
        """List the active members: on Canvas in pages by offset, and on Moodle all at once."""
        assert request.headers["Accept"].endswith("lti-nrps.v2.membershipcontainer+json")
        if (request.headers["Authorization"], ROSTER_SCOPE) not in self.access_tokens:
            abort(401)
        page_number = request.args.get("page", 1, int)
        if response := self.before_roster_page(page_number):
            return response
        members = [
            {"user_id": subject, "name": f"{subject} Sample", "status": "Active"}
            | {"roles": _list_role_uris(role)}
            for subject, role in self.rosters[context].items()
        ]
        if self.rules == "moodle":  # a teacher who cannot edit is listed as a learner
            for member, role in zip(members, self.rosters[context].values(), strict=True):
                member["roles"] = ["Instructor" if role == "Instructor" else "Learner"]
            return {"members": members}
        end = page_number * self.page_size
        links = [f'<{request.url}>; rel="current"', f'<{request.base_url}?page=1>; rel="first"']
        if end < len(members):
            links.insert(1, f'<{request.base_url}?page={page_number + 1}>; rel="next"')
        return {"members": members[end - self.page_size : end]}, {"Link": ",".join(links)}

    def list_results(self, line_item):
        """List every user's result, rescaled and rounded, whatever `user_id` asks for."""
        scores = self._open_line_item(line_item, "result.readonly")
        return [
            {"userId": subject, "resultScore": round(10 * points / total, 2), "resultMaximum": 10}
            for subject, (points, total) in scores.items()
        ]

    def list_line_items(self):
        return self.created_line_items if self.is_authorized("lineitem") else abort(401)

    def create_line_item(self):
        if "resourceLinkId" in request.json:  # as Canvas does for a link that is no assignment
            abort(404)
        self.created_line_items.append(request.json | {"id": f"{self.url}/items/1?type=7"})
        return self.created_line_items[-1]

    def get_configuration(self):
        return {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/keys",
            "authorization_endpoint": f"{self.url}/auth",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
        }

    def register_tool(self):
        assert request.headers["Authorization"] == "Bearer once"
        self.registered_tool = request.json
        return request.json | {"client_id": "tool"}

    def _open_line_item(self, line_item, scope):
        """Return the scores of `line_item`, if it exists and the request has `scope`."""
        assert request.args["type"] == "7"
        if not self.is_authorized(scope):
            abort(401)
        if line_item not in self.scores_by_line_item:
            abort(404)
        return self.scores_by_line_item[line_item]

    def _check_canvas_post(self, post, options):
        """Return Canvas's refusal of `post`, whose extension has `options`, or None."""
        submitted_at = post.get("submission", {}).get("submittedAt")
        last_time = self._find_last_timestamp(post)
        checks = [
            (not self._is_student(post), 422, "User not found in course or is not a student"),
            (not self.is_published, 422, "This assignment is unpublished"),
            (_parse_time(post["timestamp"]) < last_time, 400, "The timestamp is too early"),
            (submitted_at and _parse_time(submitted_at) > time.time() + 60, 400, "In the future"),
            (options["new_submission"] and not self.has_attempts_left, 422, "No attempts left"),
        ]
        refusals = (({"errors": {"message": text}}, code) for fails, code, text in checks if fails)
        return next(refusals, None)

    def _check_moodle_post(self, post):
        """Return Moodle's refusal of `post`, which only its reason phrase explains, or None."""
        if not self._is_student(post):
            return "", "400 Incorrect score received"
        if int(_parse_time(post["timestamp"])) <= int(self._find_last_timestamp(post)):
            return "", "409 Refusing score with an earlier timestamp"
        return None

    def _is_student(self, post):
        roster = self.rosters.get(self.links[post["line_item"]][0])
        return roster is None or roster.get(post["userId"]) == "Learner"

    def _find_last_timestamp(self, post):
        """Return the timestamp of the last accepted post like `post`, or 0."""
        key = post["userId"], post["line_item"]
        earlier = (item for item in self.posts if (item["userId"], item["line_item"]) == key)
        return max((_parse_time(item["timestamp"]) for item in earlier), default=0)


def _list_role_uris(role):
    return [MEMBERSHIP + "Instructor", ASSISTANT_ROLE] if role == "TA" else [MEMBERSHIP + role]


def _parse_time(text):
    return datetime.fromisoformat(text).timestamp()


def _format_time(unix_time):
    return f"{datetime.fromtimestamp(unix_time, timezone.utc):%Y-%m-%dT%H:%M:%S}.000Z"
