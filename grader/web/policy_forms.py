"""The forms for dates, attempts and extensions, as edits for the policy service."""

import re
from typing import Any
from zoneinfo import ZoneInfo

from wtforms import BooleanField, Field

from grader.model.policy import AttemptSelection, Dates, SubmissionPolicy
from grader.services.edits import Edit
from grader.web import times
from grader.web.forms import Form, NumberField, TextField


class IntegerField(NumberField):
    """A whole number that SQLite can store. It is None if the field is empty."""

    def process_formdata(self, valuelist: list[str]) -> None:
        super().process_formdata(valuelist)
        if self.data is not None:
            if self.data % 1 or abs(self.data) > 2**53:
                raise ValueError("Give a whole number.")
            self.data = int(self.data)


class PercentagesField(Field):
    """Numbers that commas or spaces separate, each with an optional percent sign."""

    def process_formdata(self, valuelist: list[str]) -> None:
        self.data: tuple[float, ...] = ()
        words = re.findall(r"[^\s,;%]+", "".join(valuelist[:1]))
        if not all(re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,4})?", word) for word in words):
            raise ValueError("Give percentages, such as 90, 80, 50.")
        if any(0 < float(word) < 1 for word in words):
            raise ValueError("Give percentages, not fractions: 90, not 0.9.")
        self.data = tuple(map(float, words))


class DatedForm(Form):
    """A form whose times are typed in the zone of its `time_zone` field."""

    time_zone = TextField("Time zone")
    closes_at = TextField("Closes")

    def get_time_edit(self, name: str, current: float | None, course_zone: ZoneInfo) -> Edit:
        """Return the edit of the time `name`, whose stored value is `current`, in Unix time.

        A page shows only minutes, so its original value is `current` if it showed that minute, and
        otherwise the text, which equals no time. `course_zone` is for a form with no time zone.
        """
        is_deadline = name != "opens_at"
        format_input = times.format_deadline_input if is_deadline else times.format_time_input
        parse_input = times.parse_deadline if is_deadline else times.parse_time
        text, zone_name = self.get_edits(name, "time_zone").values()
        original_zone, zone = (
            times.parse_time_zone(value) if value else course_zone for value in zone_name
        )
        is_current = format_input(current, original_zone) == text.original
        original = current if is_current else text.original
        is_edited = text.submitted != text.original
        return Edit(original, parse_input(text.submitted, zone) if is_edited else original)


class SectionPolicyForm(DatedForm):
    opens_at = TextField("Opens")
    due_at = TextField("Due")
    max_attempts = IntegerField("Attempts")

    def get_policy_edits(self, values: dict[str, Any], course_zone: ZoneInfo) -> dict[str, Edit]:
        """Return the edits for `update_policy`, given the stored `values`."""
        edits = self.get_edits("max_attempts")
        for name in Dates._fields:
            edits[name] = self.get_time_edit(name, values[name], course_zone)
        return edits


class CoursePolicyForm(SectionPolicyForm):
    attempt_selection = TextField("The attempt that counts")
    show_keys = BooleanField("Show keys")
    late_percentages = PercentagesField("Credit for late work")
    late_period_hours = IntegerField("Hours for each percentage")
    time_limit_minutes = IntegerField("Time limit")
    allow_runs = BooleanField("Run button")
    release_per_student = BooleanField("Release for each student")

    def get_policy_edits(self, values: dict[str, Any], course_zone: ZoneInfo) -> dict[str, Edit]:
        edits = super().get_policy_edits(values, course_zone)
        edits |= self.get_edits("show_keys", "allow_runs", "release_per_student")
        edits |= self.get_edits("late_percentages", "time_limit_minutes")
        hours, default = (
            self.get_edits("late_period_hours")["late_period_hours"],
            SubmissionPolicy.late_period_hours,
        )
        edits["late_period_hours"] = Edit(*(default if value is None else value for value in hours))
        selection_names = self.get_edits("attempt_selection")["attempt_selection"]
        edits["attempt_selection"] = Edit(*map(_parse_attempt_selection, selection_names))
        return edits


class ExtensionForm(DatedForm):
    extra_attempts = IntegerField("Further attempts")
    extra_minutes = IntegerField("Further minutes")

    def get_extension_edits(
        self, closes_at: float | None, course_zone: ZoneInfo
    ) -> dict[str, Edit]:
        """Return the edits for `set_extension`, given the stored `closes_at`."""
        edits = {
            name: Edit(edit.original or 0, edit.submitted or 0)
            for name, edit in self.get_edits("extra_attempts", "extra_minutes").items()
        }
        return edits | {"closes_at": self.get_time_edit("closes_at", closes_at, course_zone)}


def _parse_attempt_selection(name: str) -> AttemptSelection:
    return AttemptSelection.BEST if name == AttemptSelection.BEST.value else AttemptSelection.LAST
