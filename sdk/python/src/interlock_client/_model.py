"""Tools and answers in the forms that a model takes."""

import json
from collections.abc import Iterable
from typing import Any

from .gen.interlock.gate.v1 import action_pb2
from .gen.interlock.gate.v1.gate_pb2 import ProposeResponse as Answer
from .gen.interlock.gate.v1.gate_pb2 import Tool

_OUTCOMES = {number: name.removeprefix("OUTCOME_") for name, number in action_pb2.Outcome.items()}
_CODES = {number: name.removeprefix("CODE_") for name, number in action_pb2.Code.items()}


def anthropic_tools(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """Tools as the Messages API takes them."""
    return [{"name": t.name, "description": t.description, "input_schema": _schema(t)} for t in tools]


def openai_tools(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """Tools as the Chat Completions API takes them."""
    return [
        {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": _schema(t)}}
        for t in tools
    ]


def _schema(tool: Tool) -> Any:
    return json.loads(tool.call_schema_json)


def tool_result(answer: Answer) -> str:
    """An answer as text for a model. It is JSON, so that nothing from a system can pass for the gate's own words."""
    fields = {
        "outcome": _OUTCOMES.get(answer.outcome, str(answer.outcome)),  # a newer gate may have more names
        "code": answer.code and _CODES.get(answer.code, str(answer.code)),
        "message": answer.message,
        "action_id": answer.action_id,
        "repeated": answer.repeated,
        "truncated": answer.truncated or answer.preview.diff_truncated,
        "notice": answer.notice,
        "change": answer.preview.summary,
        "mismatch": answer.receipt.mismatch,
        "diff": answer.preview.diff,
    }
    text = json.dumps({k: v for k, v in fields.items() if v}, ensure_ascii=False, separators=(",", ":"))
    # The result is never parsed, so that its numbers stay exact.
    return f'{text[:-1]},"result":{answer.result_json}}}' if answer.result_json else text


def failed(answer: Answer) -> bool:
    """Whether a model should take an answer for an error. One that is pending isn't."""
    return _OUTCOMES.get(answer.outcome) not in ("OK", "VERIFIED", "NEEDS_APPROVAL", "IN_PROGRESS")
