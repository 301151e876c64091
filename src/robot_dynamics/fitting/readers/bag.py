"""A ROS 1 or ROS 2 bag, or an MCAP file, with joints' states and commands as `JointState`."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.errors import InputError, needing_extra
from robot_dynamics.fitting.log import MAX_ROWS, Log, joint_indices
from robot_dynamics.robot import Robot

_KIND = "sensor_msgs/msg/JointState"
_COMMANDS = re.compile("command|cmd|target|desired|goal|setpoint|reference", re.I)
_FIELDS = "position", "velocity", "effort"


def read(path: Path, robot: Robot) -> Log:
    """Read a bag, by the times at which the messages were recorded."""
    with needing_extra("bags", "Reading a bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore

    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader:
            states, commands = (_messages(reader, x) for x in _topics(path, reader.connections))
    except InputError:
        raise
    except Exception as error:  # each kind of storage raises its own
        raise InputError(f"{path} cannot be read: {error}. Give a whole, closed bag.") from error
    names = list(dict.fromkeys(name for _, message in commands for name in message.name))
    joints = joint_indices(path, names, robot)
    if unread := set(names).difference(*(message.name for _, message in states)):
        raise InputError(f"{path}: {min(unread)} has commands and no states. Record both.")
    first = min(states[0][0], commands[0][0])
    state_times, command_times = (
        np.array([t - first for t, _ in x]) / 1e9 for x in (states, commands)
    )
    start = max(state_times[0], command_times[0])
    time = np.union1d(state_times, command_times)
    time = time[time >= start]
    read, sent = _tables(states, names), _tables(commands, names)
    if "position" not in read.keys() & sent.keys():
        raise InputError(f"{path}: some messages lack a joint's position. Give each all of them.")
    held = command_times.searchsorted(time, "right") - 1
    columns = {
        new: sent[old][held]
        for old, new in zip(_FIELDS, ("target", "target_velocity", "feedforward"), strict=True)
        if old in sent
    }
    for name in read.keys() - {"effort"}:
        columns[name] = np.transpose([np.interp(time, state_times, x) for x in read[name].T])
    # Between states that are far apart, nothing is known.
    later = state_times.searchsorted(time).clip(1, len(state_times) - 1)
    spans = np.diff(state_times)
    is_known = np.isin(time, state_times) | (spans[later - 1] < 3 * np.median(spans))
    return Log(path=path, time=time, joints=joints, columns=columns).rows(is_known)


def _topics(path: Path, connections: list[Any]) -> list[list[Any]]:
    """Return the connections of the states, and those of the commands."""
    ours = [x for x in connections if x.msgtype == _KIND and x.msgcount > 1]
    groups = [[x for x in ours if bool(_COMMANDS.search(x.topic)) == side] for side in (0, 1)]
    if any(len({x.topic for x in group}) != 1 for group in groups):
        found = ", ".join(sorted({f"{x.topic} ({x.msgtype})" for x in connections})[:30]) or "none"
        raise InputError(
            f"{path} needs two topics of {_KIND}: one of states, and one with a word such as "
            f"command or target in its name. It has: {found}."
        )
    if sum(x.msgcount for x in ours) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} such messages. Cut it shorter.")
    return groups


def _messages(reader: Any, connections: list[Any]) -> list[tuple[int, Any]]:
    return [(time, reader.deserialize(raw, _KIND)) for _, time, raw in reader.messages(connections)]


def _tables(messages: list[tuple[int, Any]], names: list[str]) -> dict[str, Array]:
    """Return (messages, joints) of each field that every message has for every joint."""
    tables = {}
    for field in _FIELDS:
        rows = [dict(zip(x.name, getattr(x, field), strict=False)) for _, x in messages]
        if all(row.keys() >= set(names) for row in rows):
            tables[field] = np.array([[row[name] for name in names] for row in rows])
    return tables
