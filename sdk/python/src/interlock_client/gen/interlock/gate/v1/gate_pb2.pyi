from google.protobuf import duration_pb2 as _duration_pb2
from interlock_client.gen.interlock.adapter.v1 import preview_pb2 as _preview_pb2
from interlock_client.gen.interlock.gate.v1 import action_pb2 as _action_pb2
from interlock_client.gen.interlock.tools.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ProposeRequest(_message.Message):
    __slots__ = ("component", "tool", "args_json", "idempotency_key", "reason", "dry_run", "run_when_approved", "intent")
    COMPONENT_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    RUN_WHEN_APPROVED_FIELD_NUMBER: _ClassVar[int]
    INTENT_FIELD_NUMBER: _ClassVar[int]
    component: str
    tool: str
    args_json: str
    idempotency_key: str
    reason: str
    dry_run: bool
    run_when_approved: bool
    intent: _action_pb2.Intent
    def __init__(self, component: _Optional[str] = ..., tool: _Optional[str] = ..., args_json: _Optional[str] = ..., idempotency_key: _Optional[str] = ..., reason: _Optional[str] = ..., dry_run: bool = ..., run_when_approved: bool = ..., intent: _Optional[_Union[_action_pb2.Intent, _Mapping]] = ...) -> None: ...

class CallToolRequest(_message.Message):
    __slots__ = ("tool", "arguments_json", "idempotency_key")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    tool: str
    arguments_json: str
    idempotency_key: str
    def __init__(self, tool: _Optional[str] = ..., arguments_json: _Optional[str] = ..., idempotency_key: _Optional[str] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("action_id", "wait")
    ACTION_ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    action_id: str
    wait: _duration_pb2.Duration
    def __init__(self, action_id: _Optional[str] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class UndoRequest(_message.Message):
    __slots__ = ("action_id", "idempotency_key", "reason", "dry_run", "run_when_approved", "irreversible")
    ACTION_ID_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    RUN_WHEN_APPROVED_FIELD_NUMBER: _ClassVar[int]
    IRREVERSIBLE_FIELD_NUMBER: _ClassVar[int]
    action_id: str
    idempotency_key: str
    reason: str
    dry_run: bool
    run_when_approved: bool
    irreversible: bool
    def __init__(self, action_id: _Optional[str] = ..., idempotency_key: _Optional[str] = ..., reason: _Optional[str] = ..., dry_run: bool = ..., run_when_approved: bool = ..., irreversible: bool = ...) -> None: ...

class SubmitPlanRequest(_message.Message):
    __slots__ = ("intent", "steps", "idempotency_key", "dry_run", "wait")
    INTENT_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    intent: _action_pb2.Intent
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    idempotency_key: str
    dry_run: bool
    wait: _duration_pb2.Duration
    def __init__(self, intent: _Optional[_Union[_action_pb2.Intent, _Mapping]] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., idempotency_key: _Optional[str] = ..., dry_run: bool = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("component", "tool", "args_json")
    COMPONENT_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    component: str
    tool: str
    args_json: str
    def __init__(self, component: _Optional[str] = ..., tool: _Optional[str] = ..., args_json: _Optional[str] = ...) -> None: ...

class ResumePlanRequest(_message.Message):
    __slots__ = ("plan_id", "wait", "past_progress")
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    PAST_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    plan_id: str
    wait: _duration_pb2.Duration
    past_progress: int
    def __init__(self, plan_id: _Optional[str] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., past_progress: _Optional[int] = ...) -> None: ...

class InterruptPlanRequest(_message.Message):
    __slots__ = ("plan_id", "reason", "undo", "wait")
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    UNDO_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    plan_id: str
    reason: str
    undo: bool
    wait: _duration_pb2.Duration
    def __init__(self, plan_id: _Optional[str] = ..., reason: _Optional[str] = ..., undo: bool = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ProposeResponse(_message.Message):
    __slots__ = ("outcome", "code", "message", "layer", "findings", "result_json", "truncated", "redacted", "action_id", "trace_id", "preview", "receipt", "retry_after", "plan", "notice", "suspect", "repeated", "console_url")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    LAYER_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    REDACTED_FIELD_NUMBER: _ClassVar[int]
    ACTION_ID_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    CONSOLE_URL_FIELD_NUMBER: _ClassVar[int]
    outcome: _action_pb2.Outcome
    code: _action_pb2.Code
    message: str
    layer: str
    findings: _containers.RepeatedCompositeFieldContainer[_action_pb2.Finding]
    result_json: str
    truncated: bool
    redacted: bool
    action_id: str
    trace_id: str
    preview: _preview_pb2.Preview
    receipt: _action_pb2.Receipt
    retry_after: _duration_pb2.Duration
    plan: _action_pb2.Plan
    notice: str
    suspect: bool
    repeated: bool
    console_url: str
    def __init__(self, outcome: _Optional[_Union[_action_pb2.Outcome, str]] = ..., code: _Optional[_Union[_action_pb2.Code, str]] = ..., message: _Optional[str] = ..., layer: _Optional[str] = ..., findings: _Optional[_Iterable[_Union[_action_pb2.Finding, _Mapping]]] = ..., result_json: _Optional[str] = ..., truncated: bool = ..., redacted: bool = ..., action_id: _Optional[str] = ..., trace_id: _Optional[str] = ..., preview: _Optional[_Union[_preview_pb2.Preview, _Mapping]] = ..., receipt: _Optional[_Union[_action_pb2.Receipt, _Mapping]] = ..., retry_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., plan: _Optional[_Union[_action_pb2.Plan, _Mapping]] = ..., notice: _Optional[str] = ..., suspect: bool = ..., repeated: bool = ..., console_url: _Optional[str] = ...) -> None: ...

class ListToolsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListToolsResponse(_message.Message):
    __slots__ = ("tools",)
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    def __init__(self, tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ...) -> None: ...

class Tool(_message.Message):
    __slots__ = ("name", "effect", "approval_class", "description", "schema_json", "components", "call_schema_json")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_CLASS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    CALL_SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
    name: str
    effect: _options_pb2.Effect
    approval_class: _options_pb2.ApprovalClass
    description: str
    schema_json: str
    components: _containers.RepeatedScalarFieldContainer[str]
    call_schema_json: str
    def __init__(self, name: _Optional[str] = ..., effect: _Optional[_Union[_options_pb2.Effect, str]] = ..., approval_class: _Optional[_Union[_options_pb2.ApprovalClass, str]] = ..., description: _Optional[str] = ..., schema_json: _Optional[str] = ..., components: _Optional[_Iterable[str]] = ..., call_schema_json: _Optional[str] = ...) -> None: ...
