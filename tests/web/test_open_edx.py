"""The whole LTI round in a browser, against Open edX's own platform code, in a cross-site frame.

Only the pages around that code, and its storage of scores, are written here.
"""

from importlib.util import find_spec

import pytest
from cryptography.hazmat.primitives import serialization
from flask import render_template_string, request

from tests.reports.accessibility import find_accessibility_violations
from tests.support import require_available
from tests.web.fake_platform import AUTO_SUBMIT_PAGE, SCOPE, FakePlatform, get_private_key
from tests.web.support import STAFF_PATH, build_source, wait_until


class OpenEdxPlatform(FakePlatform):
    def __init__(self, service):
        import django
        from django.conf import settings

        if not settings.configured:
            apps = ["django.contrib.auth", "django.contrib.contenttypes"]
            settings.configure(INSTALLED_APPS=apps, PLATFORM_NAME="A made-up university")
            django.setup()
        super().__init__(service)
        self.content_item = {}
        self.app.get("/course/<user>/<role>/<message_type>")(self.render_course)
        self.app.post("/chosen")(self.receive_deep_link)
        self.create_consumer()  # its imports are too slow for a request that a browser waits for

    def create_consumer(self):
        from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer

        tool_url = f"{self.service.base_url}/lti"
        launch_url = f"{tool_url}/launch"
        pem = get_private_key().key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        consumer = LtiAdvantageConsumer(
            iss=self.url,
            lti_oidc_url=f"{tool_url}/login",
            lti_launch_url=launch_url,
            client_id="tool",
            deployment_id="d1",
            rsa_key=pem.decode(),
            rsa_key_id="one",
            redirect_uris=[launch_url],
            tool_keyset_url=f"{tool_url}/keys",
        )
        consumer.enable_deep_linking(launch_url, f"{self.url}/chosen")
        consumer.enable_ags(f"{self.url}/items", f"{self.url}/items/1?type=7")
        item = self.content_item
        consumer.set_dl_content_launch_parameters(item.get("url"), item.get("custom"))
        return consumer

    def render_course(self, user, role, message_type):
        from lti_consumer.data import Lti1p3LaunchData

        data = Lti1p3LaunchData(user, role, "configuration", "r1", message_type=message_type)
        url = self.create_consumer().prepare_preflight_url(data)
        return render_template_string('<iframe src="{{ url }}" width="900" height="600">', url=url)

    def authenticate_user(self):
        from lti_consumer.utils import get_data_from_cache

        consumer = self.create_consumer()
        data = get_data_from_cache(request.args["lti_message_hint"])
        consumer.set_user_data(data.user_id, data.user_role, f"{data.user_id} Sample")
        consumer.set_resource_link_claim(data.resource_link_id)
        consumer.set_context_claim("course-v1:U+LA+2027", context_title="Linear algebra")
        form = consumer.generate_launch_request(request.args)
        return render_template_string(AUTO_SUBMIT_PAGE, url=request.args["redirect_uri"], form=form)

    def receive_deep_link(self):
        consumer = self.create_consumer()
        (self.content_item,) = consumer.check_and_decode_deep_linking_token(request.form["JWT"])
        return "The link is made."

    def get_key_set(self):
        return self.create_consumer().get_public_keyset()

    def grant_token(self):
        return self.create_consumer().access_token(request.form)

    def is_authorized(self, scope):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        return self.create_consumer().check_token(token, [SCOPE + scope])


@pytest.mark.filterwarnings("ignore:::lti_consumer", "ignore:::webob")
def test_the_round_from_admission_to_the_final_score(service, open_browser):
    require_available(find_spec("lti_consumer"), "the extra lti-test")
    platform = OpenEdxPlatform(service)
    with service.listen() as base_url, platform.listen():
        platform.register_manually()
        teacher_page = open_browser(f"{platform.url}/course/Oak/instructor/LtiDeepLinkingRequest")
        frame = teacher_page.frame_locator("iframe")
        frame.get_by_text("not been admitted").wait_for()
        owner_page = open_browser(f"{base_url}/link/{service.owner.link_token}")
        owner_page.get_by_role("link", name="LMS", exact=True).click()
        owner_page.get_by_role("button", name="Admit").click()
        owner_page.get_by_text("Linear algebra is admitted").wait_for()
        assert not find_accessibility_violations(owner_page)
        teacher_page.reload()
        frame.get_by_role("button", name="Choose The lab").click()
        frame.get_by_text("The link is made").wait_for()

        course_page = open_browser(f"{platform.url}/course/Yew/student/LtiResourceLinkRequest")
        button = course_page.frame_locator("iframe").get_by_role("button", name="as Yew Sample")
        button.wait_for()
        assert not course_page.context.cookies()  # the frame was allowed none
        with course_page.expect_popup() as popup:
            button.press("Enter")
        file = {"name": "lab.py", "mimeType": "text/plain", "buffer": build_source().encode()}
        popup.value.set_input_files("[type=file]", file)
        popup.value.get_by_role("button", name="Hand in the file").click()
        popup.value.get_by_text("out of 4 so far").wait_for()
        wait_until(lambda: platform.scores == {"Yew": (4, 6)})
        service.set_policy(close_now="y")
        wait_until(lambda: platform.scores == {"Yew": (6, 6)})
        owner_page.goto(f"{base_url}{STAFF_PATH}/lms")
        assert not find_accessibility_violations(owner_page)

        # In a window of its own, the launch needs no click.
        course_page.goto(course_page.get_attribute("iframe", "src"))
        course_page.get_by_text("6 of 6").wait_for()
