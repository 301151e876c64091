"""Settings from the task.info, reference.info and gait.info of OCS2 or legged_control."""

import difflib
import os
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from robot_dynamics._base.files import user_path
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.mpc.ocs2.fitting import fit_to_robot
from robot_dynamics.mpc.ocs2.info import Entry, read_info
from robot_dynamics.mpc.problem.gait import Gait, ModeSchedule, mode_number
from robot_dynamics.mpc.problem.scaling import derive_settings
from robot_dynamics.mpc.problem.settings import MpcSettings, WbcSettings
from robot_dynamics.robot import Robot


def _choice(options: dict[str, str]) -> Callable[[Entry], str]:
    def read(entry: Entry) -> str:
        if entry.value not in options:
            raise entry.error(f"is {entry.value!r}. {suggest(entry.value, options)}")
        return options[entry.value]

    return read


_NUMBER, _INTEGER, _BOOLEAN = Entry.number, Entry.integer, Entry.boolean
_INTEGRATOR = _choice({"EULER": "euler", "RK2": "rk2", "RK4": "rk4"})

# By block of task.info and key: our setting, how to read it, and OCS2's value when it is absent.
_SCALARS: dict[str, dict[str, tuple[str, Callable[[Entry], Any], Any]]] = {
    "model_settings": {
        "positionErrorGain": ("swing.position_gain", _NUMBER, 0.0),
        "phaseTransitionStanceTime": ("transition_stance", _NUMBER, 0.4),
    },
    "swing_trajectory_config": {
        "liftOffVelocity": ("swing.lift_off_speed", _NUMBER, 0.0),
        "touchDownVelocity": ("swing.touchdown_speed", _NUMBER, 0.0),
        "swingHeight": ("swing.height", _NUMBER, 0.1),
        "swingTimeScale": ("swing.time_scale", _NUMBER, 0.15),
    },
    "sqp": {
        "dt": ("sqp.dt", _NUMBER, 0.01),
        "sqpIteration": ("sqp.iterations", _INTEGER, 10),
        "integratorType": ("sqp.integrator", _INTEGRATOR, "rk2"),
        "deltaTol": ("sqp.step_tolerance", _NUMBER, 1e-6),
        "costTol": ("sqp.cost_tolerance", _NUMBER, 1e-4),
        "g_max": ("sqp.high_violation", _NUMBER, 1e6),
        "g_min": ("sqp.low_violation", _NUMBER, 1e-6),
        "alpha_decay": ("sqp.step_decay", _NUMBER, 0.5),
        "alpha_min": ("sqp.min_step", _NUMBER, 1e-4),
        "gamma_c": ("sqp.filter_margin", _NUMBER, 1e-6),
        "armijoFactor": ("sqp.armijo_factor", _NUMBER, 1e-4),
        "useFeedbackPolicy": ("feedback", _BOOLEAN, True),
    },
    "mpc": {
        "timeHorizon": ("horizon", _NUMBER, 1.0),
        "coldStart": ("cold_start", _BOOLEAN, False),
    },
    "frictionConeSoftConstraint": {
        "frictionCoefficient": ("friction.coefficient", _NUMBER, 1.0),
        "mu": ("friction.weight", _NUMBER, 1.0),
        "delta": ("friction.threshold", _NUMBER, 1e-3),
    },
}

_WHOLE_BODY = (
    ("swingLegTask", "kp", "swing_kp"),
    ("swingLegTask", "kd", "swing_kd"),
    ("frictionConeTask", "frictionCoefficient", "friction"),
)


def read_ocs2(folder: str | os.PathLike[str], robot: Robot) -> tuple[MpcSettings, WbcSettings]:
    """Return the settings in a folder's three .info files, read as OCS2 reads them.

    What OCS2 would silently misread gives an `InputWarning`; what it would refuse, or an unknown
    mode, a `ConfigError`. Both name the file and line. What OCS2 has no setting for is derived
    from the robot, and so is a pose or height that does not fit it.
    """
    task, reference, gaits = (
        read_info(user_path(folder) / f"{name}.info") for name in ("task", "reference", "gait")
    )
    mpc, wbc = derive_settings(robot)
    if (mpc.legs, mpc.joints) != (4, 12):
        raise ConfigError(
            f"OCS2's files are for four legs of three joints, and {robot.name} has {mpc.legs} legs "
            f"with {mpc.joints} joints. Leave them out: its settings are derived from the robot."
        )
    mpc = mpc.updated(
        {"friction": {"smoothing": 25.0}, "swing": {"landing_weight": 0}}
    )  # as built in
    _warn_of_misspellings(task, _SCALARS)
    for name, keys in _SCALARS.items():
        block = task.find(name) or (task.find("multiple_shooting") if name == "sqp" else None)
        block = block or Entry(name, task.where)
        _warn_of_misspellings(block, keys)
        for key, (setting, read, default) in keys.items():
            entry = block.find(key)
            mpc = _set(mpc, entry or block, setting, read(entry) if entry else default)
        if name == "mpc":
            if (rate := block.find("mpcDesiredFrequency")) and rate.number() > 0:
                mpc = _set(mpc, rate, "rate", rate.number())
            if (rate := block.find("mrtDesiredFrequency")) and rate.number() > 0:
                wbc = _set(wbc, rate, "rate", rate.number())

    input_weights = _symmetric(task["R"])
    if input_weights[:12, 12:].any():
        task["R"].warn("couples forces with foot velocities, and those entries are ignored.")
    values: list[tuple[Entry, str, Callable[[Entry], Any]]] = [
        (task["centroidalModelType"], "model", _choice({"0": "full", "1": "srbd"})),
        (task["initialState"], "initial_state", lambda entry: entry.matrix(24, 1).ravel()),
        (task["Q"], "state_weights", _symmetric),
        (task["R"], "force_weights", lambda _: input_weights[:12, :12]),
        (task["R"], "foot_velocity_weights", lambda _: input_weights[12:, 12:]),
        (reference["comHeight"], "base_height", _NUMBER),
        (reference["targetDisplacementVelocity"], "travel_speed", _NUMBER),
        (reference["targetRotationVelocity"], "turn_rate", _NUMBER),
        (
            reference["defaultJointState"],
            "default_joints",
            lambda entry: entry.matrix(12, 1).ravel(),
        ),
        (reference["initialModeSchedule"], "opening", _schedule),
    ]
    for entry, setting, read in values:
        mpc = _set(mpc, entry, setting, read(entry))
    named = {"default": _gait(reference["defaultModeSequenceTemplate"])}
    for item in gaits["list"].items():
        if (template := gaits.find(item.value)) is None:
            raise item.error(
                f"lists the gait {item.value!r}, which has no block. Add or unlist it."
            )
        named[item.value] = _gait(template)
    mpc = fit_to_robot(robot, mpc.updated({"gaits": named}), task, reference)
    return mpc, _with_whole_body_tasks(wbc, task)


def _with_whole_body_tasks(wbc: WbcSettings, task: Entry) -> WbcSettings:
    """Return the settings with the gains and limits that legged_control adds to task.info."""
    for name, key, setting in _WHOLE_BODY:
        if (block := task.find(name)) and (entry := block.find(key)):
            wbc = _set(wbc, entry, setting, entry.number())
    if block := task.find("torqueLimitsTask"):
        wbc = _set(wbc, block, "torque_limits", block.matrix(3, 1).ravel())
    if block := task.find("selfCollision"):
        block.warn("is ignored. To keep the feet apart, add --terms foot_clearance.")
    return wbc


def _set(settings: Any, source: Entry, setting: str, value: Any) -> Any:
    """Change a setting, given by its dotted name, with any error reported at the file's entry."""
    for name in reversed(setting.split(".")):
        value = {name: value}
    try:
        return settings.updated(value)
    except ConfigError as error:
        raise source.error(f"cannot be used: {error}") from None


def _warn_of_misspellings(block: Entry, keys: Collection[str]) -> None:
    present = {child.key for child in block.children}
    absent = {key.lower(): key for key in keys if key not in present}
    for child in block.children:
        if child.key not in keys and not child.after_slashes:
            for match in difflib.get_close_matches(child.key.lower(), absent, n=1, cutoff=0.85):
                child.warn(f"is ignored, and a default used. Did you mean {absent[match]}?")


def _symmetric(entry: Entry) -> Array:
    matrix = entry.matrix(24, 24)
    if not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        entry.warn("is not symmetric, so (i,j) and (j,i) are averaged. Give both.")
    return (matrix + matrix.T) / 2


def _modes(block: Entry) -> list[int]:
    modes = []
    for item in block["modeSequence"].items():
        try:
            modes.append(mode_number(item.value))
        except ConfigError as error:
            raise ConfigError(f"{item.where}: {error}") from None
    return modes


def _gait(block: Entry) -> Gait:
    modes, times = _modes(block), block["switchingTimes"].numbers()
    if len(times) != len(modes) + 1:
        raise block.error(f"has {len(modes)} modes, so it needs {len(modes) + 1} switchingTimes.")
    try:
        return Gait(modes, np.diff(times).tolist())
    except ConfigError as error:
        raise block.error(f"cannot be used. {error}") from None


def _schedule(block: Entry) -> ModeSchedule:
    modes, times = _modes(block), block["eventTimes"].numbers()
    try:
        return ModeSchedule(times, modes)
    except ConfigError as error:
        raise block.error(f"cannot be used. {error}") from None
