"""Duck under a bar, by a constraint of your own.

python examples/height_limit.py
robodyn walk --vx 0.5 --terms examples/height_limit.py
"""

import casadi as ca

from robot_dynamics import Mpc, MujocoPlant, Velocity, load_robot, run
from robot_dynamics.mpc import inequality


@inequality(scale=0.01)
def under_the_bar(at, ceiling=0.45, bar=(1.5, 2.5), margin=0.005):
    """Zero or more when the base is under the ceiling, which slopes up before and after the bar."""
    outside = ca.fmax(ca.fmax(bar[0] - at.position[0], at.position[0] - bar[1]), 0)
    return ceiling + outside**2 - margin - at.height  # the margin is for errors in tracking


if __name__ == "__main__":
    mpc = Mpc(load_robot("anymal_c"), target=Velocity(vx=0.5), terms=[under_the_bar])
    for ceiling in (0.5, 0.45):
        mpc.tune("under_the_bar", ceiling=ceiling)  # nothing is compiled again
        x, _, z = run(mpc, MujocoPlant(mpc.robot), seconds=7).trajectory["qpos"][:, :3].T
        print(
            f"Under a bar at {ceiling} m, the base rose to {z[(x > 1.5) & (x < 2.5)].max():.3f} m"
        )
