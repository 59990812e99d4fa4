from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlock_client.gen.interlock.adapter.v1 import preview_pb2 as _preview_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_OK: _ClassVar[Outcome]
    OUTCOME_REFUSED: _ClassVar[Outcome]
    OUTCOME_NEEDS_APPROVAL: _ClassVar[Outcome]
    OUTCOME_IN_PROGRESS: _ClassVar[Outcome]
    OUTCOME_VERIFIED: _ClassVar[Outcome]
    OUTCOME_REJECTED: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_UNVERIFIED: _ClassVar[Outcome]
    OUTCOME_HALTED: _ClassVar[Outcome]

class Code(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CODE_UNSPECIFIED: _ClassVar[Code]
    CODE_UNKNOWN_TOOL: _ClassVar[Code]
    CODE_WRITE_FLOOR: _ClassVar[Code]
    CODE_STOPPED: _ClassVar[Code]
    CODE_INVALID_ARGUMENTS: _ClassVar[Code]
    CODE_UNKNOWN_COMPONENT: _ClassVar[Code]
    CODE_OUT_OF_SCOPE: _ClassVar[Code]
    CODE_NOT_OPTED_IN: _ClassVar[Code]
    CODE_POLICY: _ClassVar[Code]
    CODE_IRREVERSIBLE: _ClassVar[Code]
    CODE_APPROVAL_REJECTED: _ClassVar[Code]
    CODE_APPROVAL_EXPIRED: _ClassVar[Code]
    CODE_APPROVAL_VOID: _ClassVar[Code]
    CODE_STATE_CHANGED: _ClassVar[Code]
    CODE_NOT_GRANTED: _ClassVar[Code]
    CODE_AUDIT_UNAVAILABLE: _ClassVar[Code]
    CODE_KEY_REUSED: _ClassVar[Code]
    CODE_CREDENTIAL_UNAVAILABLE: _ClassVar[Code]
    CODE_ADAPTER_UNAVAILABLE: _ClassVar[Code]
    CODE_TOOL_DISABLED: _ClassVar[Code]
    CODE_SYSTEM_REJECTED: _ClassVar[Code]
    CODE_SYSTEM_UNAVAILABLE: _ClassVar[Code]
    CODE_UNKNOWN_ACTION: _ClassVar[Code]
    CODE_NO_UNDO: _ClassVar[Code]
    CODE_INTERNAL: _ClassVar[Code]
    CODE_INCIDENT: _ClassVar[Code]
    CODE_BUDGET: _ClassVar[Code]
    CODE_RATE_LIMITED: _ClassVar[Code]
    CODE_INTERRUPTED: _ClassVar[Code]

class ActionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTION_STATE_UNSPECIFIED: _ClassVar[ActionState]
    ACTION_STATE_REQUESTED: _ClassVar[ActionState]
    ACTION_STATE_POLICY_CHECKED: _ClassVar[ActionState]
    ACTION_STATE_AWAITING_APPROVAL: _ClassVar[ActionState]
    ACTION_STATE_APPROVED: _ClassVar[ActionState]
    ACTION_STATE_EXECUTING: _ClassVar[ActionState]
    ACTION_STATE_VERIFYING: _ClassVar[ActionState]
    ACTION_STATE_COMPLETED: _ClassVar[ActionState]
    ACTION_STATE_REFUSED: _ClassVar[ActionState]
    ACTION_STATE_EXPIRED: _ClassVar[ActionState]
    ACTION_STATE_STEPPING: _ClassVar[ActionState]
    ACTION_STATE_FINISHED: _ClassVar[ActionState]
    ACTION_STATE_ABANDONED: _ClassVar[ActionState]

class Effect(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EFFECT_UNSPECIFIED: _ClassVar[Effect]
    EFFECT_TRUE: _ClassVar[Effect]
    EFFECT_FALSE: _ClassVar[Effect]
    EFFECT_UNKNOWN: _ClassVar[Effect]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_OK: Outcome
OUTCOME_REFUSED: Outcome
OUTCOME_NEEDS_APPROVAL: Outcome
OUTCOME_IN_PROGRESS: Outcome
OUTCOME_VERIFIED: Outcome
OUTCOME_REJECTED: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_UNVERIFIED: Outcome
OUTCOME_HALTED: Outcome
CODE_UNSPECIFIED: Code
CODE_UNKNOWN_TOOL: Code
CODE_WRITE_FLOOR: Code
CODE_STOPPED: Code
CODE_INVALID_ARGUMENTS: Code
CODE_UNKNOWN_COMPONENT: Code
CODE_OUT_OF_SCOPE: Code
CODE_NOT_OPTED_IN: Code
CODE_POLICY: Code
CODE_IRREVERSIBLE: Code
CODE_APPROVAL_REJECTED: Code
CODE_APPROVAL_EXPIRED: Code
CODE_APPROVAL_VOID: Code
CODE_STATE_CHANGED: Code
CODE_NOT_GRANTED: Code
CODE_AUDIT_UNAVAILABLE: Code
CODE_KEY_REUSED: Code
CODE_CREDENTIAL_UNAVAILABLE: Code
CODE_ADAPTER_UNAVAILABLE: Code
CODE_TOOL_DISABLED: Code
CODE_SYSTEM_REJECTED: Code
CODE_SYSTEM_UNAVAILABLE: Code
CODE_UNKNOWN_ACTION: Code
CODE_NO_UNDO: Code
CODE_INTERNAL: Code
CODE_INCIDENT: Code
CODE_BUDGET: Code
CODE_RATE_LIMITED: Code
CODE_INTERRUPTED: Code
ACTION_STATE_UNSPECIFIED: ActionState
ACTION_STATE_REQUESTED: ActionState
ACTION_STATE_POLICY_CHECKED: ActionState
ACTION_STATE_AWAITING_APPROVAL: ActionState
ACTION_STATE_APPROVED: ActionState
ACTION_STATE_EXECUTING: ActionState
ACTION_STATE_VERIFYING: ActionState
ACTION_STATE_COMPLETED: ActionState
ACTION_STATE_REFUSED: ActionState
ACTION_STATE_EXPIRED: ActionState
ACTION_STATE_STEPPING: ActionState
ACTION_STATE_FINISHED: ActionState
ACTION_STATE_ABANDONED: ActionState
EFFECT_UNSPECIFIED: Effect
EFFECT_TRUE: Effect
EFFECT_FALSE: Effect
EFFECT_UNKNOWN: Effect

class Finding(_message.Message):
    __slots__ = ("id", "message", "shadow", "asks")
    ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SHADOW_FIELD_NUMBER: _ClassVar[int]
    ASKS_FIELD_NUMBER: _ClassVar[int]
    id: str
    message: str
    shadow: bool
    asks: bool
    def __init__(self, id: _Optional[str] = ..., message: _Optional[str] = ..., shadow: bool = ..., asks: bool = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("id", "version", "state", "history", "principal", "component", "tool", "args_json", "reason", "fingerprint", "preview", "withheld", "findings", "policy_revision", "trace_id", "deadline", "outcome", "code", "message", "receipt", "token_id", "digest", "approvers_needed", "approvals", "run_when_approved", "intent", "undo_of", "asked_because", "purged", "span_id", "originator", "originator_excluded", "plan", "plan_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    PRINCIPAL_FIELD_NUMBER: _ClassVar[int]
    COMPONENT_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    POLICY_REVISION_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    APPROVERS_NEEDED_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    RUN_WHEN_APPROVED_FIELD_NUMBER: _ClassVar[int]
    INTENT_FIELD_NUMBER: _ClassVar[int]
    UNDO_OF_FIELD_NUMBER: _ClassVar[int]
    ASKED_BECAUSE_FIELD_NUMBER: _ClassVar[int]
    PURGED_FIELD_NUMBER: _ClassVar[int]
    SPAN_ID_FIELD_NUMBER: _ClassVar[int]
    ORIGINATOR_FIELD_NUMBER: _ClassVar[int]
    ORIGINATOR_EXCLUDED_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    version: int
    state: ActionState
    history: _containers.RepeatedCompositeFieldContainer[Transition]
    principal: str
    component: str
    tool: str
    args_json: str
    reason: str
    fingerprint: str
    preview: _preview_pb2.Preview
    withheld: bool
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    policy_revision: str
    trace_id: str
    deadline: _timestamp_pb2.Timestamp
    outcome: Outcome
    code: Code
    message: str
    receipt: Receipt
    token_id: str
    digest: str
    approvers_needed: int
    approvals: _containers.RepeatedCompositeFieldContainer[Approval]
    run_when_approved: bool
    intent: Intent
    undo_of: str
    asked_because: str
    purged: bool
    span_id: str
    originator: str
    originator_excluded: bool
    plan: Plan
    plan_id: str
    def __init__(self, id: _Optional[str] = ..., version: _Optional[int] = ..., state: _Optional[_Union[ActionState, str]] = ..., history: _Optional[_Iterable[_Union[Transition, _Mapping]]] = ..., principal: _Optional[str] = ..., component: _Optional[str] = ..., tool: _Optional[str] = ..., args_json: _Optional[str] = ..., reason: _Optional[str] = ..., fingerprint: _Optional[str] = ..., preview: _Optional[_Union[_preview_pb2.Preview, _Mapping]] = ..., withheld: bool = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., policy_revision: _Optional[str] = ..., trace_id: _Optional[str] = ..., deadline: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., code: _Optional[_Union[Code, str]] = ..., message: _Optional[str] = ..., receipt: _Optional[_Union[Receipt, _Mapping]] = ..., token_id: _Optional[str] = ..., digest: _Optional[str] = ..., approvers_needed: _Optional[int] = ..., approvals: _Optional[_Iterable[_Union[Approval, _Mapping]]] = ..., run_when_approved: bool = ..., intent: _Optional[_Union[Intent, _Mapping]] = ..., undo_of: _Optional[str] = ..., asked_because: _Optional[str] = ..., purged: bool = ..., span_id: _Optional[str] = ..., originator: _Optional[str] = ..., originator_excluded: bool = ..., plan: _Optional[_Union[Plan, _Mapping]] = ..., plan_id: _Optional[str] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("steps", "interrupted_by", "undo_asked", "progress")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_BY_FIELD_NUMBER: _ClassVar[int]
    UNDO_ASKED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[PlanStep]
    interrupted_by: str
    undo_asked: bool
    progress: int
    def __init__(self, steps: _Optional[_Iterable[_Union[PlanStep, _Mapping]]] = ..., interrupted_by: _Optional[str] = ..., undo_asked: bool = ..., progress: _Optional[int] = ...) -> None: ...

class PlanStep(_message.Message):
    __slots__ = ("named", "args_json", "run", "undo")
    NAMED_FIELD_NUMBER: _ClassVar[int]
    ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    UNDO_FIELD_NUMBER: _ClassVar[int]
    named: IntentStep
    args_json: str
    run: StepResult
    undo: StepResult
    def __init__(self, named: _Optional[_Union[IntentStep, _Mapping]] = ..., args_json: _Optional[str] = ..., run: _Optional[_Union[StepResult, _Mapping]] = ..., undo: _Optional[_Union[StepResult, _Mapping]] = ...) -> None: ...

class StepResult(_message.Message):
    __slots__ = ("outcome", "code", "message", "action_id", "summary", "effect", "result_json", "undoable")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ACTION_ID_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    UNDOABLE_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    code: Code
    message: str
    action_id: str
    summary: str
    effect: Effect
    result_json: str
    undoable: bool
    def __init__(self, outcome: _Optional[_Union[Outcome, str]] = ..., code: _Optional[_Union[Code, str]] = ..., message: _Optional[str] = ..., action_id: _Optional[str] = ..., summary: _Optional[str] = ..., effect: _Optional[_Union[Effect, str]] = ..., result_json: _Optional[str] = ..., undoable: bool = ...) -> None: ...

class Approval(_message.Message):
    __slots__ = ("approver", "token_id", "time", "expires")
    APPROVER_FIELD_NUMBER: _ClassVar[int]
    TOKEN_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_FIELD_NUMBER: _ClassVar[int]
    approver: str
    token_id: str
    time: _timestamp_pb2.Timestamp
    expires: _timestamp_pb2.Timestamp
    def __init__(self, approver: _Optional[str] = ..., token_id: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., expires: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Intent(_message.Message):
    __slots__ = ("version", "goal", "steps", "undo_on_halt")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    UNDO_ON_HALT_FIELD_NUMBER: _ClassVar[int]
    version: int
    goal: str
    steps: _containers.RepeatedCompositeFieldContainer[IntentStep]
    undo_on_halt: bool
    def __init__(self, version: _Optional[int] = ..., goal: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[IntentStep, _Mapping]]] = ..., undo_on_halt: bool = ...) -> None: ...

class IntentStep(_message.Message):
    __slots__ = ("component", "tool", "irreversible")
    COMPONENT_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    IRREVERSIBLE_FIELD_NUMBER: _ClassVar[int]
    component: str
    tool: str
    irreversible: bool
    def __init__(self, component: _Optional[str] = ..., tool: _Optional[str] = ..., irreversible: bool = ...) -> None: ...

class Transition(_message.Message):
    __slots__ = ("state", "time")
    STATE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    state: ActionState
    time: _timestamp_pb2.Timestamp
    def __init__(self, state: _Optional[_Union[ActionState, str]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("effect", "result_json", "observed_json", "mismatch", "undo", "cost")
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_JSON_FIELD_NUMBER: _ClassVar[int]
    MISMATCH_FIELD_NUMBER: _ClassVar[int]
    UNDO_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    effect: Effect
    result_json: str
    observed_json: str
    mismatch: str
    undo: _preview_pb2.Undo
    cost: int
    def __init__(self, effect: _Optional[_Union[Effect, str]] = ..., result_json: _Optional[str] = ..., observed_json: _Optional[str] = ..., mismatch: _Optional[str] = ..., undo: _Optional[_Union[_preview_pb2.Undo, _Mapping]] = ..., cost: _Optional[int] = ...) -> None: ...
