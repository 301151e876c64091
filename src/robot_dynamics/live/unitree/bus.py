"""DDS, by CycloneDDS. Messages of fixed size pass as bytes, since its own packing is slow."""

import os
import socket
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from robot_dynamics.errors import ConfigError, needing_extra
from robot_dynamics.live.unitree.messages import Message

with needing_extra("unitree", "Unitree's protocol"):
    from cyclonedds.core import DDSException, Policy, Qos
    from cyclonedds.domain import Domain, DomainParticipant
    from cyclonedds.idl import annotations, make_idl_struct, types
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic

LOOPBACK = "lo", "lo0", "localhost", "127.0.0.1"
MAX_DOMAIN = 232
_QUEUE = 16  # messages
_ALONE = (
    '<General><Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>'
    "<AllowMulticast>false</AllowMulticast></General><Discovery>"
    '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>'
    "</Discovery>"
)
_ON = "<General><Interfaces><NetworkInterface name={}/></Interfaces></General>"
_ARRAY: Any = types.array
_BYTES: Any = types.sequence[types.uint8]  # type: ignore[misc]


def _final(name: str, fields: Mapping[str, Any]) -> Any:
    made = make_idl_struct(name.rpartition(".")[2], name, dict(fields))
    return annotations.autoid("sequential")(annotations.final(made))


def idl_type(kind: np.dtype[Any]) -> Any:
    """Return CycloneDDS's type for a NumPy one."""
    if kind.subdtype:
        return _ARRAY[idl_type(kind.base), kind.shape[0]]
    if kind.fields and kind.metadata:
        return _final(kind.metadata["name"], {k: idl_type(x[0]) for k, x in kind.fields.items()})
    return getattr(types, kind.name)


@cache
def _passed_as_bytes(message: Message) -> Any:
    """Return a type that others see as the message's, and whose samples have `raw` bytes."""
    made = idl_type(message.kind)

    def holding(raw: bytes) -> Any:
        (sample := made.__new__(made)).raw = raw
        return sample

    made.serialize, made.deserialize = lambda sample, **_: sample.raw, holding
    return made


def _api(name: str, **fields: Any) -> Any:
    return _final(f"unitree_api.msg.dds_.{name}_", fields)


Identity = _api("RequestIdentity", id=types.int64, api_id=types.int64)
Lease, Status = _api("RequestLease", id=types.int64), _api("ResponseStatus", code=types.int32)
Manner = _api("RequestPolicy", priority=types.int32, noreply=bool)
RequestHeader = _api("RequestHeader", identity=Identity, lease=Lease, policy=Manner)
ResponseHeader = _api("ResponseHeader", identity=Identity, status=Status)
Request = _api("Request", header=RequestHeader, parameter=str, binary=_BYTES)
Response = _api("Response", header=ResponseHeader, data=str, binary=_BYTES)


def _descriptors() -> set[int]:
    """Return the numbers of this process's sockets, on Linux."""
    links = Path("/proc/self/fd").glob("*")
    return {int(link.name) for link in links if link.is_socket()}


def _keep_to_loopback(number: int) -> None:
    """Deafen a socket to other interfaces. CycloneDDS listens on all, whatever it is told."""
    with socket.socket(fileno=os.dup(number)) as twin:
        if sys.platform == "linux" and twin.family == socket.AF_INET:
            twin.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


class Bus:
    """A participant on one interface, which does not hear itself. On loopback, it stays there."""

    def __init__(self, interface: str, domain: int) -> None:
        if not 0 <= domain <= MAX_DOMAIN:
            raise ConfigError(f"The DDS domain is {domain}; use from 0 to {MAX_DOMAIN}.")
        body = _ALONE if interface in LOOPBACK else _ON.format(quoteattr(interface))
        before = _descriptors()
        try:
            self._domain = Domain(domain, f"<CycloneDDS><Domain>{body}</Domain></CycloneDDS>")
            self._participant = DomainParticipant(domain)
        except DDSException as error:
            raise ConfigError(
                f"DDS could not start on {interface!r}, domain {domain}. Give the network "
                "interface that is wired to the robot, and open each domain only once."
            ) from error
        for number in _descriptors() - before if interface in LOOPBACK else ():
            _keep_to_loopback(number)
        self._topics: dict[str, Any] = {}

    def _topic(self, name: str, kind: Any) -> Any:
        kind = _passed_as_bytes(kind) if isinstance(kind, Message) else kind
        if name not in self._topics:
            self._topics[name] = Topic(self._participant, name, kind)
        return self._topics[name]

    def writer(self, name: str, kind: Any) -> Callable[[Any], None]:
        """Return the function that sends a `Message`'s bytes, or a sample of another type."""
        topic = self._topic(name, kind)
        writer = DataWriter(self._participant, topic, Qos(Policy.History.KeepLast(1)))
        if not isinstance(kind, Message):
            return writer.write
        return lambda raw: writer.write(topic.data_type.deserialize(raw))

    def reader(self, name: str, kind: Any) -> Callable[[], list[Any]]:
        """Return the function that takes what has arrived, oldest first, without waiting."""
        topic = self._topic(name, kind)
        qos = Qos(Policy.History.KeepLast(_QUEUE), Policy.IgnoreLocal.Participant)
        reader, is_raw = DataReader(self._participant, topic, qos), isinstance(kind, Message)
        return lambda: [
            x.raw if is_raw else x for x in reader.take(_QUEUE) if x.sample_info.valid_data
        ]

    def close(self) -> None:
        """Leave the domain."""
        self._participant.__del__()
        self._domain.__del__()
