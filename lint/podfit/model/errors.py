"""The error for input that the user must fix."""

from podfit.model.span import Span


class InputError(Exception):
    """The usage, the config or a stored file is wrong. The command line prints this and exits with 2."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        if self.span is None:
            return self.message
        return f"{self.span.path}:{self.span.line}:{self.span.column}: {self.message}"
