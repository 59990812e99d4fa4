from interlock_client.gen.interlock.tools.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Preview(_message.Message):
    __slots__ = ("summary", "targets", "state_digest", "before_json", "after_json", "diff", "diff_truncated", "facts_json", "classes", "irreversible", "undoable", "cost")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    STATE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    BEFORE_JSON_FIELD_NUMBER: _ClassVar[int]
    AFTER_JSON_FIELD_NUMBER: _ClassVar[int]
    DIFF_FIELD_NUMBER: _ClassVar[int]
    DIFF_TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    FACTS_JSON_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    IRREVERSIBLE_FIELD_NUMBER: _ClassVar[int]
    UNDOABLE_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    summary: str
    targets: _containers.RepeatedCompositeFieldContainer[Target]
    state_digest: str
    before_json: str
    after_json: str
    diff: str
    diff_truncated: bool
    facts_json: str
    classes: _containers.RepeatedScalarFieldContainer[_options_pb2.ApprovalClass]
    irreversible: bool
    undoable: bool
    cost: int
    def __init__(self, summary: _Optional[str] = ..., targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ..., state_digest: _Optional[str] = ..., before_json: _Optional[str] = ..., after_json: _Optional[str] = ..., diff: _Optional[str] = ..., diff_truncated: bool = ..., facts_json: _Optional[str] = ..., classes: _Optional[_Iterable[_Union[_options_pb2.ApprovalClass, str]]] = ..., irreversible: bool = ..., undoable: bool = ..., cost: _Optional[int] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("namespace", "kind", "name", "read_args_json", "before_json")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    READ_ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    BEFORE_JSON_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    kind: str
    name: str
    read_args_json: str
    before_json: str
    def __init__(self, namespace: _Optional[str] = ..., kind: _Optional[str] = ..., name: _Optional[str] = ..., read_args_json: _Optional[str] = ..., before_json: _Optional[str] = ...) -> None: ...

class Undo(_message.Message):
    __slots__ = ("tool", "args_json", "state_digest")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_JSON_FIELD_NUMBER: _ClassVar[int]
    STATE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    tool: str
    args_json: str
    state_digest: str
    def __init__(self, tool: _Optional[str] = ..., args_json: _Optional[str] = ..., state_digest: _Optional[str] = ...) -> None: ...
