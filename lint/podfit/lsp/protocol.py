"""The parts of the protocol's life cycle that pygls leaves to the server."""

from enum import Enum
from typing import Any

from cattrs import Converter
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol, default_converter

_NOT_STARTED = types.ResponseError(types.ErrorCodes.ServerNotInitialized, "send initialize first")
_STARTED = types.ResponseError(types.ErrorCodes.InvalidRequest, "initialize may be sent only once")
_SHUT_DOWN = types.ResponseError(types.ErrorCodes.InvalidRequest, "the server has been shut down")


def tolerant_converter() -> Converter:
    """Return a converter that keeps an unknown value of an enumeration, as the protocol demands."""
    converter: Converter = default_converter()  # type: ignore[no-untyped-call, unused-ignore]
    for kind in vars(types).values():
        if isinstance(kind, type) and issubclass(kind, Enum):
            converter.register_structure_hook(kind, _member_or_value)
    return converter


def _member_or_value(value: object, kind: type[Enum]) -> object:
    return next((member for member in kind if member.value == value), value)


class Protocol(LanguageServerProtocol):
    """Every request gets an answer, even one that is out of turn or malformed."""

    is_started = False
    is_shut_down = False

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)  # type: ignore[no-untyped-call, unused-ignore]
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=error.to_response_error())
            raise

    def answer_broken_json(self) -> None:
        error = {"code": types.ErrorCodes.ParseError.value, "message": "the message is not JSON"}
        self._send_data({"jsonrpc": self.VERSION, "id": None, "error": error})

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        refusal = self._refusal(method) if method not in (None, types.EXIT) else None
        if refusal is None:
            self.is_started |= method == types.INITIALIZE
            self.is_shut_down |= method == types.SHUTDOWN
            super().handle_message(message)
        elif hasattr(message, "id"):
            self._send_response(message.id, error=refusal)

    def _refusal(self, method: object) -> types.ResponseError | None:
        if self.is_shut_down:
            return _SHUT_DOWN
        if method == types.INITIALIZE:
            return _STARTED if self.is_started else None
        return None if self.is_started else _NOT_STARTED
