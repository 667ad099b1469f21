"""The main loop of a test process."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from grader.engine.harness.failures import create_file_resolver
from grader.engine.harness.plot_stubs import install_plot_stubs
from grader.engine.harness.proxies.channel import Channel, encode_json
from grader.engine.harness.proxies.codec import classify_value, compute_digest
from grader.engine.harness.proxies.student_client import TEST_MODULE_NAME, StudentClient
from grader.engine.harness.testing import script as events
from grader.engine.harness.testing.runner import ScriptRunner
from grader.engine.harness.testing.script import Script, TestMode, TestOutcome, parse_script
from grader.engine.harness.testing.student_link import RemoteLink, SharedFiles
from grader.model.values import encode_value

_MAX_RECORDED_CALL_COUNT = 12  # in one test
_MAX_RECORDED_ENTRY_COUNT = 1000  # in the arguments or the result of one call


def serve_tests(channel: Channel) -> None:
    """Run the scripts in the first message on `channel`, and log the outcome of each test."""
    request = channel.receive_message()
    sys.path.insert(0, os.getcwd())
    sys.modules[TEST_MODULE_NAME] = type(sys)(TEST_MODULE_NAME)  # `dataclass` looks it up
    install_plot_stubs(create_file_resolver(os.getcwd()))
    client = StudentClient(channel)
    files = SharedFiles(client.send_request)
    files.install_hooks()
    for fields in request["scripts"]:
        script = parse_script(fields)
        mode = TestMode(request["mode"])
        runner = _ProcessRunner(script, request["stopped_ids"], mode, channel, client, files)
        for test_id, outcome in runner.run():
            channel.report_event(events.OUTCOME_EVENT, [test_id, outcome])
        if mode is TestMode.REFERENCE:
            channel.report_event(events.PROFILE_EVENT, script.profile)
    if request["loads_whole_file"]:
        channel.report_event(events.RESUME_EVENT, None)
        client.resume(events.END_OF_FILE)
    channel.report_event(events.FINISHED_EVENT, None)
    channel.finish()


class _ProcessRunner(ScriptRunner):
    """Runs `script` in `mode` through `client`, and reports its progress on `channel`."""

    def __init__(
        self,
        script: Script,
        stopped_ids: Collection[str],
        mode: TestMode,
        channel: Channel,
        client: StudentClient,
        files: SharedFiles,
    ) -> None:
        super().__init__(script, RemoteLink(client), stopped_ids)
        self._mode = mode
        self._channel = channel
        self._client = client
        self._files = files
        self._step_id = ""
        self._recorded_call_count = 0
        client.permits = self._permits_operation
        client.call_function = self._call_function

    def begin_step(self, step_id: str, test_index: int | None = None) -> None:
        self._channel.report_event(events.STEP_EVENT, step_id)
        self._step_id, self._recorded_call_count = step_id, 0
        self._files.is_enabled = test_index is not None
        client = self._client
        client.begin_test()
        client.call_spec = None if test_index is None else self.script.call_specs[test_index]
        client.shares_random_state = (
            self._mode is not TestMode.GRADING or step_id in self.script.profile.random_tests
        )

    def end_test(self, outcome: TestOutcome) -> TestOutcome:
        self._files.is_enabled = False
        if self._client.has_used_random_state and self._mode is TestMode.REFERENCE:
            self.script.profile.random_tests.append(self._step_id)
        if self._client.fault:
            return outcome._replace(has_passed=False, fault=self._client.fault)
        return outcome

    def resume_student(self, line: int) -> None:
        self._channel.report_event(events.RESUME_EVENT, None)
        super().resume_student(line)

    def is_student_value(self, test_id: str, name: str) -> bool:
        """Return whether the reference's copy of `name` differs from the one in this process."""
        student_names = self.script.profile.student_names
        if self._mode is TestMode.GRADING:
            return [test_id, name] in student_names
        if not super().is_student_value(test_id, name):
            return False
        values = self.namespace.globals.get(name), self.namespace.fetch_student_value(name)
        if self._mode is TestMode.SELF_CHECK or len(set(map(compute_digest, values))) > 1:
            student_names.append([test_id, name])
            return True
        return False

    def _permits_operation(self, operation: str) -> bool:
        """Return whether `operation` may carry the test's values, as it did for the reference."""
        if not operation.startswith(("call ", "update ")):  # one test may use an operator twice
            frame: Any = sys._getframe()
            while frame and frame.f_globals is not self.namespace.globals:
                frame = frame.f_back
            operation += f" at {frame.f_lineno if frame else 0}"
        key, operations = f"{self._step_id} {operation}", self.script.profile.operations
        if self._mode is TestMode.REFERENCE and key not in operations:
            operations.append(key)
        return self._mode is not TestMode.GRADING or key in operations

    def _call_function(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Return the result of the student's `function`, with the test's globals and files."""
        name = self.namespace.find_global_name(function) if self._mode is TestMode.REFERENCE else ""
        self.namespace.send_shared_values()
        arguments = tuple(map(self._files.share_argument, arguments))
        keywords = {key: self._files.share_argument(value) for key, value in keywords.items()}
        operands = (function, arguments, keywords)
        result = self._client.send_request({"operation": "call"}, operands)
        if name and not self._client.has_changed_arguments:
            self._record_call(name, arguments, keywords, result)
        return result

    def _record_call(self, name: str, arguments: Any, keywords: Any, result: Any) -> None:
        """Add a call of the reference `name` to the profile if its values are small and plain."""
        values = [*arguments, *keywords.values(), result]
        are_plain = all(classify_value(item) or type(item) in (float, str, bool) for item in values)
        if are_plain and self._recorded_call_count < _MAX_RECORDED_CALL_COUNT:
            with suppress(Exception):
                encoded = encode_value(
                    [list(arguments), keywords, result], _MAX_RECORDED_ENTRY_COUNT
                )
                if '{"other":' not in encode_json(encoded):
                    self._recorded_call_count += 1
                    self.script.profile.calls.append([self._step_id, name, encoded])
