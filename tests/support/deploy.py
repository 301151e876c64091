"""The deploy program of unitree_rl_lab, as its sources describe it, with none of our code."""

import numpy as np
import onnxruntime
import yaml
from scipy.spatial.transform import Rotation

from robot_dynamics import JointCommand, Velocity


class Deployed:
    """A controller that runs a folder. `motors` names the robot's joints in the motors' order."""

    def __init__(self, folder, robot, motors):
        self.config = config = yaml.safe_load((folder / "params/deploy.yaml").read_text())
        self.network = onnxruntime.InferenceSession(folder / "exported/policy.onnx")
        self.period, self.target, self.robot = config["step_dt"], Velocity(), robot
        self.joint_of_motor = np.array([robot.joint_names.index(name) for name in motors])
        self.joints = self.joint_of_motor[config["joint_ids_map"]]
        self.signs, self.offsets = robot.joint_values("sign"), robot.joint_values("offset")

    def reset(self):
        self.action, self.phase = np.zeros(len(self.joints)), 0.0

    def step(self, now):
        config, ranges = self.config, self.config["commands"]["base_velocity"]["ranges"]
        self.phase += self.period / config["observations"]["gait_phase"]["params"]["period"]
        limits = np.transpose([ranges[x] for x in ("lin_vel_x", "lin_vel_y", "ang_vel_z")])
        angles = (self.signs * now.qpos[7:] + self.offsets)[self.joints]
        terms = {
            "base_ang_vel": now.qvel[3:6],
            "projected_gravity": Rotation.from_quat(now.qpos[3:7], scalar_first=True).apply(
                [0, 0, -1], inverse=True
            ),
            "velocity_commands": np.clip([*vars(self.target).values()], *limits),
            "joint_pos_rel": angles - config["default_joint_pos"],
            "joint_vel_rel": (self.signs * now.qvel[6:])[self.joints],
            "last_action": self.action,
            "gait_phase": [np.sin(2 * np.pi * self.phase), np.cos(2 * np.pi * self.phase)],
        }
        assert all(
            x["history_length"] == 1 and not x["clip"] for x in config["observations"].values()
        )
        seen = [np.multiply(terms[name], x["scale"]) for name, x in config["observations"].items()]
        [[self.action]] = self.network.run(["actions"], {"obs": np.float32([np.hstack(seen)])})
        acting, (targets, kp, kd) = (
            config["actions"]["JointPositionAction"],
            np.zeros((3, len(angles))),
        )
        targets[self.joints] = acting["offset"] + acting["scale"] * self.action
        kp[self.joint_of_motor], kd[self.joint_of_motor] = config["stiffness"], config["damping"]
        return JointCommand(position=self.signs * (targets - self.offsets), kp=kp, kd=kd)


GO2_MOTORS = [f"{x}_{y}_joint" for x in ("FR", "FL", "RR", "RL") for y in ("hip", "thigh", "calf")]
