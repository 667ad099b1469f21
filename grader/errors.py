"""The errors that are shown to users as a message, without a traceback."""


class GraderError(Exception):
    """Invalid input or an unusable environment. The message names the cause and the fix."""

    page_text = ""  # for the service's pages, if the message gives advice on a command


class SpecError(GraderError):
    """An error in a course's YAML files or solutions."""


class InvalidSubmissionError(GraderError):
    """A submission that cannot be read. The message is written for the student."""


class SandboxError(GraderError):
    """Student code could not be isolated or run, for a reason that is not in the submission."""


class InvalidRequestError(GraderError):
    """A request that is refused for its content or its time. A student may read the message."""


class ConflictError(InvalidRequestError):
    """An edit of values that someone else has changed. `current_values` has those, by field."""

    def __init__(self, message: str, current_values: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.current_values = current_values or {}


class NotFoundError(GraderError):
    """A request that names something which does not exist."""


class PermissionDeniedError(GraderError):
    """A request that its user's roles do not allow."""
