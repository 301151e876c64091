"""Each export of a policy, run as its user would, behind one interface."""

import ctypes
import json
import runpy
import subprocess

import numpy as np

from robot_dynamics import JointCommand
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.policy import Policy
from robot_dynamics.policy.definition import Network

TARGETS = ("position", "velocity", "kp", "kd", "torque")
_C_WRAPPER = """#include "policy.h"
static policy_memory memory;
void reset(void) { policy_reset(&memory); }
int step(const policy_inputs *in, policy_targets *out) { return policy_step(&memory, in, out); }
"""


class OnnxExport:
    def __init__(self, policy, folder):
        import onnx
        import onnxruntime

        policy.export(path := folder / "policy.onnx", overwrite=True)
        onnx.checker.check_model(path, full_check=True)
        self.session = onnxruntime.InferenceSession(path)
        self.facts = self.session.get_modelmeta().custom_metadata_map
        self.reset()

    def reset(self):
        self.memory = np.float32([json.loads(self.facts["first_memory"])])

    def step(self, inputs):
        feed = {name: np.float32([values]) for name, values in inputs.items()}
        *targets, self.memory = self.session.run(
            [*TARGETS, "next_memory"], feed | {"memory": self.memory}
        )
        return {name: values[0] for name, values in zip(TARGETS, targets, strict=True)}


class CExport:
    def __init__(self, policy, folder):
        policy.export(folder / "policy.h", overwrite=True)
        (folder / "wrapper.c").write_text(_C_WRAPPER)
        flags = "-std=c99 -pedantic -Wall -Wextra -Wdouble-promotion -Werror -O1 -shared -fPIC"
        command = ["cc", *flags.split(), "wrapper.c", "-o", "policy.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True)
        self.library, self.joints = ctypes.CDLL(folder / "policy.so"), len(policy.joint_names)
        self.order = [name for name in policy.definition.inputs if name != "memory"]
        self.reset()

    def reset(self):
        self.library.reset()

    def step(self, inputs):
        given = np.concatenate([inputs[name] for name in self.order], dtype=np.float32)
        targets = np.zeros((len(TARGETS), self.joints), np.float32)
        self.library.step(*(ctypes.c_void_p(array.ctypes.data) for array in (given, targets)))
        return dict(zip(TARGETS, targets, strict=True))


class PythonExport:
    def __init__(self, policy, folder):
        policy.export(path := folder / "policy.py", overwrite=True)
        self.policy = runpy.run_path(str(path))["Policy"]()
        self.reset = self.policy.reset

    def step(self, inputs):
        return self.policy.step(**inputs)


EXPORTS = {"onnx": OnnxExport, "c": CExport, "python": PythonExport}


def raw_inputs(measurement, command):
    qpos, qvel = measurement.qpos, measurement.qvel
    senses = {"orientation": qpos[3:7], "gyro": qvel[3:6]}
    return senses | {"joint_positions": qpos[7:], "joint_velocities": qvel[6:], "command": command}


class Driver:
    """A controller that is an export of a velocity policy. It checks it against the policy."""

    def __init__(self, export, policy):
        self.export, self.policy, self.period, self.largest_error = export, policy, policy.period, 0

    def following(self, target):
        self.policy.target = target
        return self

    def reset(self):
        self.export.reset()
        self.policy.reset()

    def step(self, measurement):
        command = list(vars(self.policy.target).values())
        theirs, ours = (
            self.export.step(raw_inputs(measurement, command)),
            self.policy.step(measurement),
        )
        errors = [np.abs(theirs[name] - getattr(ours, name)).max() for name in TARGETS]
        self.largest_error = max(self.largest_error, *errors)
        return JointCommand(**{name: np.array(values, float) for name, values in theirs.items()})


def untrained(task):
    traced, rng = TracedPolicy(task), np.random.default_rng(0)
    size = len(traced.observe.outputs["observation"])
    shapes = (size, 8), (8, len(task.driven_joints()))
    layers = [(rng.normal(0, 0.1, (i, j)), rng.normal(0, 0.1, j)) for i, j in shapes]
    return Policy(traced.definition(Network(np.zeros(size), np.ones(size), layers), {}))
