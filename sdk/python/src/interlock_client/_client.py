"""The calls that an agent makes."""

import json
import math
import os
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from ._replicas import GateError, Replicas
from .gen.interlock.gate.v1 import action_pb2, gate_pb2
from .gen.interlock.gate.v1.gate_pb2 import ProposeResponse as Answer

# A JSON object, or its text, which is sent untouched.
Arguments = Mapping[str, object] | str

_LONGEST_POLL = 45  # below the idle time-out of the usual load balancers
_POLL_GRACE = 15
_POLL_PAUSE = 0.2


@dataclass(frozen=True)
class Step:
    """One call in a plan. With irreversible, the proposer knows that it can't be taken back."""

    component: str
    tool: str
    args: Arguments = ""
    irreversible: bool = False


def pending(answer: Answer) -> bool:
    """Whether an answer names an action that has not ended."""
    unfinished = (action_pb2.OUTCOME_NEEDS_APPROVAL, action_pb2.OUTCOME_IN_PROGRESS)
    return bool(answer.action_id) and answer.outcome in unfinished


class Client:
    """A connection to a gate's replicas, made at the first call. Threads can share it.

    Each proposal carries an idempotency key, a new one if none is given, and so can be retried safely.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        ca_file: str | Path | None = None,
        *,
        retry_for: float = 30,
        timeout: float = 300,
    ) -> None:
        """The defaults are INTERLOCK_ADDRESS, INTERLOCK_TOKEN and INTERLOCK_CA_FILE.

        A call is sent again for retry_for seconds while the gate is away or busy. Each try may take timeout seconds.
        """
        self._replicas = Replicas(
            os.getenv("INTERLOCK_ADDRESS", "") if address is None else address,
            os.getenv("INTERLOCK_TOKEN", "") if token is None else token,
            os.getenv("INTERLOCK_CA_FILE", "") if ca_file is None else ca_file,
            retry_for,
        )
        self._timeout = timeout

    def propose(
        self,
        component: str,
        tool: str,
        args: Arguments = "",
        *,
        reason: str = "",
        dry_run: bool = False,
        run_when_approved: bool = False,
        intent: action_pb2.Intent | None = None,
        idempotency_key: str = "",
        traceparent: str = "",
    ) -> Answer:
        """Asks to run a tool."""
        request = gate_pb2.ProposeRequest(
            component=component,
            tool=tool,
            args_json=_text(args),
            reason=reason,
            dry_run=dry_run,
            run_when_approved=run_when_approved,
            intent=intent,
            idempotency_key=_key(idempotency_key),
        )
        return self._send("Propose", request, traceparent)

    def call_tool(self, tool: str, arguments: Arguments, *, idempotency_key: str = "", traceparent: str = "") -> Answer:
        """Proposes a call as a model made it, with the component inside. The call's id makes a good key."""
        request = gate_pb2.CallToolRequest(
            tool=tool, arguments_json=_text(arguments), idempotency_key=_key(idempotency_key)
        )
        return self._send("CallTool", request, traceparent)

    def undo(
        self,
        action_id: str,
        *,
        reason: str = "",
        dry_run: bool = False,
        run_when_approved: bool = False,
        irreversible: bool = False,
        idempotency_key: str = "",
        traceparent: str = "",
    ) -> Answer:
        """Proposes to take a verified action back."""
        request = gate_pb2.UndoRequest(
            action_id=action_id,
            reason=reason,
            dry_run=dry_run,
            run_when_approved=run_when_approved,
            irreversible=irreversible,
            idempotency_key=_key(idempotency_key),
        )
        return self._send("Undo", request, traceparent)

    def submit_plan(
        self,
        goal: str,
        steps: Sequence[Step],
        *,
        undo_on_halt: bool = False,
        dry_run: bool = False,
        idempotency_key: str = "",
        traceparent: str = "",
    ) -> Answer:
        """Starts a plan whose contract names just these steps. wait follows it to its end."""
        named = [action_pb2.IntentStep(component=s.component, tool=s.tool, irreversible=s.irreversible) for s in steps]
        request = gate_pb2.SubmitPlanRequest(
            intent=action_pb2.Intent(goal=goal, steps=named, undo_on_halt=undo_on_halt),
            steps=[gate_pb2.Step(component=s.component, tool=s.tool, args_json=_text(s.args)) for s in steps],
            dry_run=dry_run,
            idempotency_key=_key(idempotency_key),
        )
        return self._send("SubmitPlan", request, traceparent)

    def resume(self, action_id: str, *, traceparent: str = "") -> Answer:
        """Runs an action if it is approved, and otherwise says how it stands."""
        return self._send("Resume", gate_pb2.ResumeRequest(action_id=action_id), traceparent)

    def wait(self, answer: Answer, *, timeout: float = math.inf, traceparent: str = "") -> Answer:
        """Resumes a pending action until it ends, which runs it once it is approved. Outlasts a restart of the gate.

        After timeout seconds it returns the latest answer, and the action can still be resumed.
        """
        end = time.monotonic() + timeout
        while pending(answer) and (left := end - time.monotonic()) > 0:
            request = gate_pb2.ResumeRequest(action_id=answer.action_id, wait=Duration(seconds=_LONGEST_POLL))
            try:
                polled = self._replicas.once(
                    "Resume", request, Answer, traceparent, min(left, _LONGEST_POLL + _POLL_GRACE)
                )
                if polled.code != action_pb2.CODE_AUDIT_UNAVAILABLE:  # which says nothing about the action
                    answer = polled
            except GateError as error:
                if not error.passing and error.code != "DEADLINE_EXCEEDED":
                    raise
            if pending(answer):
                time.sleep(max(0, min(_POLL_PAUSE, end - time.monotonic())))
        return answer

    def list_tools(self, *, traceparent: str = "") -> list[gate_pb2.Tool]:
        """The tools that the caller can use."""
        request, kind = gate_pb2.ListToolsRequest(), gate_pb2.ListToolsResponse
        return list(self._replicas.call("ListTools", request, kind, traceparent, self._timeout).tools)

    def close(self) -> None:
        """Ends the connections."""
        self._replicas.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, request: Message, traceparent: str) -> Answer:
        return self._replicas.call(method, request, Answer, traceparent, self._timeout)


def _key(given: str) -> str:
    return given or secrets.token_hex(16)


def _text(arguments: Arguments) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(dict(arguments), allow_nan=False)
