from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Effect(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EFFECT_UNSPECIFIED: _ClassVar[Effect]
    EFFECT_READ: _ClassVar[Effect]
    EFFECT_MUTATE: _ClassVar[Effect]

class ApprovalClass(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    APPROVAL_CLASS_UNSPECIFIED: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_SEND_MESSAGE: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_PUBLISH: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_DELETE_DATA: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_CHANGE_CREDENTIALS: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_CHANGE_ACCESS: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_CHANGE_SCHEMA: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_SPEND_MONEY: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_BULK_DOWNLOAD: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_UNRESTRICTED_SHELL: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_HARDWARE_ACTUATION: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_PRINTING: _ClassVar[ApprovalClass]
    APPROVAL_CLASS_DESKTOP_CONTROL: _ClassVar[ApprovalClass]
EFFECT_UNSPECIFIED: Effect
EFFECT_READ: Effect
EFFECT_MUTATE: Effect
APPROVAL_CLASS_UNSPECIFIED: ApprovalClass
APPROVAL_CLASS_SEND_MESSAGE: ApprovalClass
APPROVAL_CLASS_PUBLISH: ApprovalClass
APPROVAL_CLASS_DELETE_DATA: ApprovalClass
APPROVAL_CLASS_CHANGE_CREDENTIALS: ApprovalClass
APPROVAL_CLASS_CHANGE_ACCESS: ApprovalClass
APPROVAL_CLASS_CHANGE_SCHEMA: ApprovalClass
APPROVAL_CLASS_SPEND_MONEY: ApprovalClass
APPROVAL_CLASS_BULK_DOWNLOAD: ApprovalClass
APPROVAL_CLASS_UNRESTRICTED_SHELL: ApprovalClass
APPROVAL_CLASS_HARDWARE_ACTUATION: ApprovalClass
APPROVAL_CLASS_PRINTING: ApprovalClass
APPROVAL_CLASS_DESKTOP_CONTROL: ApprovalClass
TOOL_FIELD_NUMBER: _ClassVar[int]
tool: _descriptor.FieldDescriptor
NAMESPACE_FIELD_NUMBER: _ClassVar[int]
namespace: _descriptor.FieldDescriptor

class Tool(_message.Message):
    __slots__ = ("name", "effect", "approval_class", "description", "shown_by", "state", "facts", "resolved")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_CLASS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    SHOWN_BY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    name: str
    effect: Effect
    approval_class: ApprovalClass
    description: str
    shown_by: str
    state: str
    facts: str
    resolved: bool
    def __init__(self, name: _Optional[str] = ..., effect: _Optional[_Union[Effect, str]] = ..., approval_class: _Optional[_Union[ApprovalClass, str]] = ..., description: _Optional[str] = ..., shown_by: _Optional[str] = ..., state: _Optional[str] = ..., facts: _Optional[str] = ..., resolved: bool = ...) -> None: ...

class JSON(_message.Message):
    __slots__ = ("text",)
    TEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    def __init__(self, text: _Optional[str] = ...) -> None: ...
