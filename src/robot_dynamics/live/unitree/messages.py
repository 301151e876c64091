"""Unitree's messages as NumPy structures, their bytes on the wire, and their CRC.

The fields are those of Unitree Robotics' unitree_sdk2 (BSD-3-Clause).
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CDR = b"\0\1\0\0"  # plain, and little-endian
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def crc32(content: bytes) -> int:
    """Return Unitree's CRC of whole little-endian words: zlib's, with each word's bits reversed."""
    mirrored = np.frombuffer(content.translate(_MIRRORED), np.uint32).byteswap()
    found = (zlib.crc32(mirrored.data) ^ 0xFFFFFFFF).to_bytes(4, "little")
    return int.from_bytes(found.translate(_MIRRORED), "big")


def _numbers(kind: np.dtype[Any], start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the offset and the size of each number in a structure."""
    if kind.subdtype:
        for index in range(kind.shape[0]):
            yield from _numbers(kind.base, start + index * kind.base.itemsize)
    elif kind.fields:
        for part, offset, *_ in kind.fields.values():
            yield from _numbers(part, start + offset)
    else:
        yield start, kind.itemsize


def _struct(name: str, **fields: Any) -> np.dtype[Any]:
    """Return a C structure, which remembers its name in DDS."""
    package, _, own = name.partition(".")
    metadata = {"name": f"unitree_{package}.msg.dds_.{own}_"}
    kind = np.dtype([(key, np.dtype(x)) for key, x in fields.items()], align=True)
    return np.dtype(kind, align=True, metadata=metadata)


class Message:
    """A kind of message. The CRC is over its C structure, which has padding that the wire lacks."""

    def __init__(self, kind: np.dtype[Any]) -> None:
        self.kind, in_struct, on_wire, at = kind, list[int](), list[int](), 0
        for offset, size in _numbers(kind):
            at += -at % size
            in_struct += range(offset, offset + size)
            on_wire += range(len(_CDR) + at, len(_CDR) + at + size)
            at += size
        self._in_struct, self._on_wire = np.array(in_struct), np.array(on_wire)
        self._blank = np.frombuffer(_CDR + bytes(at), np.uint8)

    def new(self) -> NDArray[Any]:
        """Return a message of zeros, as an array of one."""
        return np.zeros(1, self.kind)

    def encode(self, message: NDArray[Any]) -> bytes:
        """Set a message's CRC, and return its bytes for the wire."""
        own, wire = message.view(np.uint8), self._blank.copy()
        own[-4:].view(np.uint32)[0] = crc32(own[:-4].tobytes())
        wire[self._on_wire] = own[self._in_struct]
        return wire.tobytes()

    def decode(self, wire: bytes) -> NDArray[Any] | None:
        """Return the message, or None if its length or its CRC is wrong."""
        if len(wire) < len(self._blank):
            return None
        own = np.zeros(self.kind.itemsize, np.uint8)
        own[self._in_struct] = np.frombuffer(wire, np.uint8)[self._on_wire]
        content = own.tobytes()
        is_whole = crc32(content[:-4]) == int.from_bytes(content[-4:], "little")
        return own.view(self.kind) if is_whole else None


_TARGETS = dict.fromkeys(("q", "dq", "tau", "kp", "kd"), "f4")
_MOTION = dict.fromkeys(("q", "dq", "ddq", "tau_est"), "f4")
_IMU = {"quaternion": "4f4", "gyroscope": "3f4", "accelerometer": "3f4", "rpy": "3f4"}
_HEAD = {"head": "2u1", "level_flag": "u1", "frame_reserve": "u1", "sn": "2u4", "version": "2u4"}
_HEAD |= {"bandwidth": "u2"}
_RAW = dict.fromkeys(("q_raw", "dq_raw", "ddq_raw"), "f4")
_GO_MOTOR = _struct(
    "go.MotorState", mode="u1", **_MOTION, **_RAW, temperature="u1", lost="u4", reserve="2u4"
)
_BATTERY = _struct(
    "go.BmsState",
    **dict.fromkeys(("version_high", "version_low", "status", "soc"), "u1"),
    current="i4",
    cycle="u2",
    bq_ntc="2u1",
    mcu_ntc="2u1",
    cell_vol="15u2",
)
_HG_MOTOR = _struct(
    "hg.MotorState",
    **{"mode": "u1", **_MOTION, "temperature": "2i2", "vol": "f4", "sensor": "2u4"},
    motorstate="u4",
    reserve="4u4",
)

GO_COMMAND = Message(
    _struct(
        "go.LowCmd",
        **_HEAD,
        motor_cmd=(_struct("go.MotorCmd", mode="u1", **_TARGETS, reserve="3u4"), 20),
        bms_cmd=_struct("go.BmsCmd", off="u1", reserve="3u1"),
        wireless_remote="40u1",
        led="12u1",
        fan="2u1",
        gpio="u1",
        reserve="u4",
        crc="u4",
    )
)
GO_STATE = Message(
    _struct(
        "go.LowState",
        **_HEAD,
        imu_state=_struct("go.IMUState", **_IMU, temperature="u1"),
        motor_state=(_GO_MOTOR, 20),
        bms_state=_BATTERY,
        foot_force="4i2",
        foot_force_est="4i2",
        tick="u4",
        wireless_remote="40u1",
        bit_flag="u1",
        adc_reel="f4",
        temperature_ntc1="u1",
        temperature_ntc2="u1",
        power_v="f4",
        power_a="f4",
        fan_frequency="4u2",
        reserve="u4",
        crc="u4",
    )
)
HG_COMMAND = Message(
    _struct(
        "hg.LowCmd",
        mode_pr="u1",
        mode_machine="u1",
        motor_cmd=(_struct("hg.MotorCmd", mode="u1", **_TARGETS, reserve="u4"), 35),
        reserve="4u4",
        crc="u4",
    )
)
HG_STATE = Message(
    _struct(
        "hg.LowState",
        version="2u4",
        mode_pr="u1",
        mode_machine="u1",
        tick="u4",
        imu_state=_struct("hg.IMUState", **_IMU, temperature="i2"),
        motor_state=(_HG_MOTOR, 35),
        wireless_remote="40u1",
        reserve="4u4",
        crc="u4",
    )
)
