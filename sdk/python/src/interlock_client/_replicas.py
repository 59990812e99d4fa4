"""Sends calls to whichever replica answers."""

import random
import time
from pathlib import Path
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from . import _address, _trace

Response = TypeVar("Response", bound=Message)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),  # an action with the largest arguments and diff
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.service_config_disable_resolution", 1),  # DNS doesn't get to say what is retried
]


class GateError(Exception):
    """No answer arrived, so a change may or may not have been made.

    code is the name of the gRPC status. Repeat the call with idempotency_key to learn what happened.
    """

    def __init__(self, code: str, message: str, idempotency_key: str = "") -> None:
        super().__init__(code, message, idempotency_key)
        self.code, self.message, self.idempotency_key = code, message, idempotency_key

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def passing(self) -> bool:
        """The gate is away or busy."""
        return self.code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED")


class Replicas:
    def __init__(self, addresses: str, token: str, ca_file: str | Path, retry_for: float) -> None:
        targets, plain = _address.parse(addresses, bool(ca_file))
        if plain:
            self._channels = [grpc.insecure_channel(f"dns:///{target}", _CHANNEL_OPTIONS) for target in targets]
        else:
            tls = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
            self._channels = [grpc.secure_channel(f"dns:///{target}", tls, _CHANNEL_OPTIONS) for target in targets]
        self._authorization = f"Bearer {token.strip()}"
        self._retry_for = retry_for
        self._current = 0

    def once(self, method: str, request: Message, kind: type[Response], traceparent: str, timeout: float) -> Response:
        """Asks one replica. If that is away, busy or silent, the next call goes to the next."""
        index = self._current
        rpc = self._channels[index].unary_unary(f"/interlock.gate.v1.GateService/{method}")
        metadata = [("authorization", self._authorization), *_trace.headers(traceparent).items()]
        try:
            return kind.FromString(rpc(request.SerializeToString(), metadata=metadata, timeout=timeout))
        except grpc.RpcError as cause:
            error = GateError(cause.code().name, cause.details(), getattr(request, "idempotency_key", ""))
            if error.passing or error.code == "DEADLINE_EXCEEDED":
                self._current = (index + 1) % len(self._channels)
            raise error from None

    def call(self, method: str, request: Message, kind: type[Response], traceparent: str, timeout: float) -> Response:
        """Sends the same request again while the gate is away or busy."""
        pause, end = _FIRST_PAUSE, None
        while True:
            try:
                return self.once(method, request, kind, traceparent, timeout)
            except GateError as error:
                end = end or time.monotonic() + self._retry_for  # from the first failure, since a call can take long
                if not error.passing or time.monotonic() + pause > end:
                    raise
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def close(self) -> None:
        for channel in self._channels:
            channel.close()
