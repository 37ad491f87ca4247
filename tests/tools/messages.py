"""Kubernetes objects as the API server stores them in etcd: protobuf, written without the schemas."""

import json
from typing import Any

# A message is a dict whose keys are `jsonName_protobufFieldNumber` (see generated.proto in k8s.io/api).
Message = dict[str, Any]
Record = tuple[str, bytes]  # etcd key below /registry/, and value
MERGE_KEYS = ("containerPort", "port", "mountPath", "uid", "type", "ip", "name")


class Map(dict[str, Any]):
    """A protobuf map, as opposed to a message."""


def varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number: int, value: Any) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, Map):
        return b"".join(field(number, field(1, k) + field(2, v)) for k, v in value.items())
    data = value.encode() if isinstance(value, str) else encode(value) if isinstance(value, dict) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def encode(message: Message) -> bytes:
    return b"".join(field(int(k.rpartition("_")[2]), v) for k, v in message.items() if v is not None)


def record(key: str, api_version: str, kind: str, **message: Any) -> Record:
    return key, b"k8s\0" + field(1, field(1, api_version) + field(2, kind)) + field(2, message)


def owned(value: Any) -> dict[str, Any]:
    """Approximate the FieldsV1 set of a manager that wrote `value`."""
    if isinstance(value, Map):
        return {".": {}} | {f"f:{k}": {} for k in value}
    if isinstance(value, dict):
        return {"f:" + k.rpartition("_")[0]: owned(v) for k, v in value.items() if v is not None}
    out: dict[str, Any] = {}
    for item in value if isinstance(value, list) else []:
        plain = {k.rpartition("_")[0]: v for k, v in item.items()} if isinstance(item, dict) else {}
        if key := next((k for k in MERGE_KEYS if k in plain), None):
            out[f'k:{{"{key}":{json.dumps(plain[key])}}}'] = {".": {}} | owned(item)
    return out


def managed(manager: str, at: Message, subresource: str = "", api_version: str = "v1", **wrote: Any) -> bytes:
    raw = json.dumps({f"f:{k}": owned(v) for k, v in wrote.items()}, separators=(",", ":"))
    return encode(
        dict(
            manager_1=manager,
            operation_2="Update",
            apiVersion_3=api_version,
            time_4=at,
            fieldsType_6="FieldsV1",
            fieldsV1_7=field(1, raw),
            subresource_8=subresource,
        )
    )
