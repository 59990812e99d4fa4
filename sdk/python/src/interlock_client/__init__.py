"""Client for an Interlock gate. A refusal is an answer; a GateError means that no answer arrived."""

from ._client import Client, Step, pending
from ._model import anthropic_tools, failed, openai_tools, tool_result
from ._replicas import GateError
from .gen.interlock.gate.v1.action_pb2 import Code, Intent, IntentStep, Outcome
from .gen.interlock.gate.v1.gate_pb2 import ProposeResponse as Answer
from .gen.interlock.gate.v1.gate_pb2 import Tool

__all__ = [
    "Answer",
    "Client",
    "Code",
    "GateError",
    "Intent",
    "IntentStep",
    "Outcome",
    "Step",
    "Tool",
    "anthropic_tools",
    "failed",
    "openai_tools",
    "pending",
    "tool_result",
]
