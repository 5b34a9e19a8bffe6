"""Checks spooled lines against their structs, and encodes them for the wire."""

import base64
import functools
import io
import json
import reprlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from thriftpy2.parser.parser import parse_fp
from thriftpy2.protocol import TCompactProtocolFactory
from thriftpy2.thrift import TType
from thriftpy2.utils import serialize

from benchgate.errors import InputError
from benchgate.scribe.spool import BYTES_KEY, FORMAT_VERSION, Spool

_ENVELOPE = """
struct Payload { 1: binary entry }
struct Envelope { 1: string config, 2: Payload payload }
"""
_COMPACT = TCompactProtocolFactory()  # type: ignore[no-untyped-call]
_INTEGER_BITS = {TType.BYTE: 8, TType.I16: 16, TType.I32: 32, TType.I64: 64}


class UnfitEntry(Exception):
    """A line that can never be sent, whatever the endpoint does."""


@dataclass(frozen=True)
class Entry:
    logger: str
    fields: dict[str, Any]
    payload: Any
    """The fields as an instance of the logger's struct."""

    def message(self) -> str:
        """Return the entry in compact encoding, inside a binary-encoded envelope, in base64."""
        thrift = _parse(_ENVELOPE)
        assert isinstance(thrift, ModuleType)
        payload = thrift.Payload(serialize(self.payload, _COMPACT))
        envelope = thrift.Envelope(f"{self.logger}LoggerConfig", payload)
        return base64.b64encode(serialize(envelope)).decode()

    def json_line(self) -> str:
        # Write NaN and infinity as null, or a collector would refuse the whole batch as bad JSON.
        fields = json.loads(json.dumps(self.fields), parse_constant=lambda _: None)
        return json.dumps({**fields, "logger": fields.get("logger", self.logger)}) + "\n"


def read_entry(line: bytes, spool: Spool) -> Entry:
    try:
        record = {**json.loads(line)}
        # A newer entry is not set aside: it stays in the spool for a version that can send it.
        if (version := record.get("format_version", 1)) > FORMAT_VERSION:
            raise InputError(
                f"an entry in {spool.folder / 'waiting'} has format version {version}, and this "
                f"benchgate reads up to {FORMAT_VERSION}; upgrade benchgate"
            )
        logger, digest, fields = record["logger"], record["struct"], record["entry"]
    except (ValueError, KeyError, TypeError):
        raise UnfitEntry("not a whole entry; its writer may have been killed") from None
    if not str(digest).isalnum():
        raise UnfitEntry("it does not name a struct")
    try:
        thrift = _parse(spool.source(digest))
    except (FileNotFoundError, UnicodeDecodeError):
        raise UnfitEntry(f"structs/{digest}.thrift is missing or damaged") from None
    if isinstance(thrift, str):
        raise UnfitEntry(f"its Thrift source does not parse: {thrift}")
    name = f"{logger}LogEntry"
    struct = getattr(thrift, name, None)
    if not hasattr(struct, "thrift_spec"):
        raise UnfitEntry(f"its Thrift source has no struct {name}")
    payload = _convert(fields, TType.STRUCT, struct, name)
    return Entry(logger, {key: item for key, item in fields.items() if item is not None}, payload)


@functools.cache
def _parse(source: str) -> ModuleType | str:
    """Return the parsed module, or else the error as text, so that a failure is cached too."""
    try:
        # Turn off thriftpy2's cache, which goes by name and would mix up two versions of a struct.
        module: ModuleType = parse_fp(  # type: ignore[no-untyped-call]
            io.StringIO(source), "entry_thrift", enable_cache=False
        )
    except Exception as error:  # Bad source also raises built-in errors from inside the parser.
        return str(error)
    return module


def _convert(value: Any, kind: int, spec: Any, where: str) -> Any:
    """Convert a JSON value to a Thrift type, or raise UnfitEntry if it does not fit.

    thriftpy2 checks nothing: it would wrap a large integer, or write garbage, in silence.
    """
    if kind in _INTEGER_BITS and type(value) in (int, float):
        limit = 2 ** (_INTEGER_BITS[kind] - 1)
        if -limit <= value < limit and value == int(value):
            return int(value)
    elif kind == TType.DOUBLE and type(value) in (int, float):
        if isinstance(value, float) or value.bit_length() < 1024:
            return float(value)
    elif kind == TType.BOOL and isinstance(value, bool):
        return value
    elif kind in (TType.STRING, TType.BINARY):
        if (encoded := _bytes(value)) is not None:
            return encoded
    elif kind in (TType.LIST, TType.SET) and isinstance(value, list):
        return [_convert(item, *_split(spec), f"{where}[]") for item in value]
    elif kind == TType.MAP and isinstance(value, dict):
        return _map(value, spec, where)
    elif kind == TType.STRUCT and isinstance(value, dict):
        return _struct(value, spec, where)
    expected = TType._VALUES_TO_NAMES[kind].lower()
    raise UnfitEntry(f"{where}: {reprlib.repr(value)} does not fit the type {expected}")


def _struct(fields: dict[str, Any], struct: Any, where: str) -> Any:
    declared = {spec[1]: spec for spec in struct.thrift_spec.values()}
    if unknown := fields.keys() - declared.keys():
        raise UnfitEntry(f'{where} has no field "{min(unknown)}"')
    instance = struct()
    for name, (kind, _, *parameters, required) in declared.items():
        if fields.get(name) is not None:
            spec = parameters[0] if parameters else None
            setattr(instance, name, _convert(fields[name], kind, spec, f"{where}.{name}"))
        elif required and getattr(instance, name) is None:
            raise UnfitEntry(f"{where}.{name} is required")
    return instance


def _map(items: dict[str, Any], spec: Any, where: str) -> dict[Any, Any]:
    key_type, value_type = _split(spec[0]), _split(spec[1])
    converted = {}
    for text, item in items.items():
        try:  # JSON has turned every key into text.
            key = text if key_type[0] in (TType.STRING, TType.BINARY) else json.loads(text)
            converted[_convert(key, *key_type, where)] = _convert(item, *value_type, f"{where}[]")
        except (ValueError, TypeError):
            raise UnfitEntry(f"{where}: the key {text!r} does not fit its type") from None
    return converted


def _bytes(value: Any) -> bytes | None:
    try:
        return value.encode() if isinstance(value, str) else base64.b64decode(value[BYTES_KEY])
    except (ValueError, KeyError, TypeError):
        return None


def _split(spec: Any) -> tuple[int, Any]:
    return (spec[0], spec[1]) if isinstance(spec, tuple) else (spec, None)
