"""Declares the protobuf messages of event files, with only the fields that an import looks at.

Text is declared as bytes, so that a tag that is not UTF-8 does not spoil its event.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# A field is its number and its type. A type in brackets is repeated.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    # The summary stays encoded, since most are recognised without being parsed.
    "Event": {
        "wall_time": (1, "double"),
        "step": (2, "int64"),
        "graph_def": (4, "bytes"),
        "summary": (5, "bytes"),
        "tagged_run_metadata": (8, "bytes"),
        "meta_graph_def": (9, "bytes"),
    },
    "Summary": {"values": (1, "[Value]")},
    "Value": {
        "tag": (1, "bytes"),
        "simple_value": (2, "float"),
        "image": (4, "Encoded"),
        "histogram": (5, "Histogram"),
        "audio": (6, "Encoded"),
        "node_name": (7, "bytes"),
        "tensor": (8, "Tensor"),
        "metadata": (9, "Metadata"),
    },
    "Encoded": {"content": (4, "bytes")},
    "Histogram": {"min": (1, "double"), "max": (2, "double"), "limits": (6, "[double]"), "counts": (7, "[double]")},
    "Metadata": {"plugin": (1, "Plugin")},
    "Plugin": {"name": (1, "bytes"), "content": (2, "bytes")},
    "Tensor": {
        "dtype": (1, "int32"),
        "shape": (2, "Shape"),
        "content": (4, "bytes"),
        "floats": (5, "[float]"),
        "doubles": (6, "[double]"),
        "ints": (7, "[int32]"),
        "strings": (8, "[bytes]"),
        "int64s": (10, "[int64]"),
        "bools": (11, "[bool]"),
        "halves": (13, "[int32]"),
        "uint32s": (16, "[uint32]"),
        "uint64s": (17, "[uint64]"),
    },
    "Shape": {"dimensions": (2, "[Dimension]")},
    "Dimension": {"size": (1, "int64")},
    "HParamsData": {"start": (3, "SessionStart"), "end": (4, "SessionEnd")},
    "SessionStart": {"hparams": (1, "[HParam]")},
    # The value is a google.protobuf.Value.
    "HParam": {"name": (1, "bytes"), "value": (2, "bytes")},
    "SessionEnd": {"status": (1, "int32")},
}


def _declare(*names: str) -> list[Any]:
    """Return the classes of these messages, from a pool of their own."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="events.proto", package="events", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            kind = declared.strip("[]")
            label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".events.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(f"events.{name}")) for name in names]


Event, Summary, HParamsData = _declare("Event", "Summary", "HParamsData")


def decode_text(raw: bytes) -> str:
    """Return text that can be stored, with an escape for each byte that cannot."""
    return raw.decode(errors="backslashreplace").replace("\0", "\\x00")


def tag_of(value: Any) -> str:
    """Return a value's tag. Early releases of TensorFlow gave a tensor only the name of its node."""
    return decode_text(value.tag or value.node_name)
