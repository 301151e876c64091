"""How closely each whole-body method follows the same MPC, on the built-in ANYmal C.

python benchmarks/torque_methods.py
"""

import numpy as np

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.dynamics import Dynamics
from robot_dynamics.mpc import derive_settings, swing_height


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def trot_errors(robot, controller):
    """Return the errors of a trot at 0.5 m/s, from 2 s to 12 s."""
    whole = run(controller, MujocoPlant(robot), seconds=12).trajectory
    data = {name: values[whole["time"] >= 2] for name, values in whole.items()}
    speed = np.linalg.norm(data["qvel"][:, :2] - (0.5, 0), axis=1)
    force = np.linalg.norm(data["foot_forces"] - data["planned_forces"], axis=2)

    dynamics, leg = Dynamics(robot), robot.legs[0]
    origins = dynamics.body_positions(data["qpos"])[:, leg.bodies[-1]]
    soles = origins + dynamics.body_rotations(data["qpos"])[:, leg.bodies[-1]] @ leg.sole_center
    swinging = data["planned_contacts"][:, 0] == 0
    elapsed = (data["time"][swinging] - 0.5 + 1e-9) % 0.35  # the trot starts at 0.5 s
    wanted = [swing_height(time, 0.35, controller.settings.swing)[0] for time in elapsed]
    lift = soles[swinging, 2] - leg.sole_radius - wanted
    return rms(speed), 1e3 * rms(lift), rms(force[data["planned_contacts"] > 0])


def main():
    robot = load_robot("anymal_c")
    mpc, wbc = derive_settings(robot)
    print("| Method | Base velocity | Swing height | Stance force | Drift when standing |")
    print("|---|---|---|---|---|")
    for method in ("qp", "rnea", "jacobian"):
        controller = Mpc(robot, mpc, wbc.updated({"method": method}), target=Velocity(0.5))
        speed, lift, force = trot_errors(robot, controller)
        controller.gait = "stance"
        position = run(controller, MujocoPlant(robot), seconds=10).trajectory["qpos"][:, :3]
        drift = 1e3 * np.linalg.norm(position - position[0], axis=1).max()
        print(f"| `{method}` | {speed:.3f} m/s | {lift:.1f} mm | {force:.0f} N | {drift:.1f} mm |")


if __name__ == "__main__":
    main()
