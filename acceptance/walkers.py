"""The MPC walks bipeds, hexapods and robots with arms, with no settings. MuJoCo judges."""

from functools import partial
from itertools import product

import mujoco
import numpy as np
from anatomies import real_bodies
from bodies import WALKERS, loaded
from copies import Copy
from quadrupeds import pass_walking_test

from robot_dynamics import Goal, Mpc, MujocoPlant, Push, Velocity, load_robot, run
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation import judge_walk, walking_test
from robot_dynamics.physics import Sensors


def on_the_estimator(robot):
    return Estimated(Mpc(robot), robot, EstimatorSettings(latency=Sensors.typical().delay))


def passes_on_the_estimator(source):
    controller = on_the_estimator(robot := load_robot(source))

    def following(command):
        controller.target = command
        return controller

    trials = list(walking_test(robot, following, sensors=Sensors.typical()))
    assert all(x.passed for x in trials), [(x.command, x.failures) for x in trials if x.failures]
    speed, slip = (max(x.figures[name] for x in trials) for name in ("speed_error", "slip"))
    return f"speed error {speed:.3f} m/s, slip {slip:.3f} m/s"


def survives_pushes(source):
    """On the estimator: pushes worth 0.3 m/s, from four sides and across the cycle."""
    controller, falls, tilts = on_the_estimator(robot := load_robot(source)), [], []
    cycle = controller.controller.settings.gaits["walk"].period
    ways = {"behind": (1, 0), "ahead": (-1, 0), "the right": (0, 1), "the left": (0, -1)}
    for speed, way, phase in product((0, 0.4), ways, range(8)):
        controller.target, time = Velocity(speed), 1.5 + phase / 8 * cycle
        push = Push(time, *np.multiply(ways[way], 0.3 * robot.mass / 0.1), 0.1)
        options = {"sensors": Sensors.typical(), "seed": phase, "self_collision": True}
        result = run(controller, MujocoPlant(robot, pushes=[push], **options), seconds=time + 2.5)
        tilts.append(result.metrics["max_tilt"])
        falls += [f"at {speed} m/s from {way}, phase {phase}/8"] * result.fell
    assert not falls, falls
    return f"up after 64 pushes, in place and at 0.4 m/s; tilt {max(tilts):.2f} rad at most"


def follows(source, target, seconds, gait=None):
    robot = load_robot(source)
    plant = MujocoPlant(robot, self_collision=len(robot.legs) == 2)
    result = run(Mpc(robot, gait=gait, target=target), plant, seconds=seconds)
    assert result.metrics["followed"], result.metrics["verdict"]
    if isinstance(target, Velocity):
        assert not (failures := judge_walk(result, target).failures), failures
    return result.metrics["verdict"]


def holds_its_hand(source, point, gait, least_travel=0.0):
    """The hand is placed by MuJoCo's own kinematics, over the last half of 10 s."""
    controller = Mpc(robot := load_robot(source), gait=gait, hand=point)
    result, arm = run(controller, MujocoPlant(robot), seconds=10), controller.model.arm
    model = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    data, rows, errors = mujoco.MjData(model), result.trajectory["qpos"], []
    for data.qpos in rows[len(rows) // 2 :: 4]:
        mujoco.mj_kinematics(model, data)
        hand = data.xpos[arm.body + 1] + data.xmat[arm.body + 1].reshape(3, 3) @ arm.hand
        errors.append(np.linalg.norm(hand - point))
    travel = np.linalg.norm(rows[-1, :3] - rows[0, :3])
    text = f"within {1e3 * max(errors):.1f} mm; the trunk moved by {travel:.2f} m"
    assert result.metrics["followed"] and max(errors) < 0.02 and travel >= least_travel, text
    return text


def walker_checks(data, scratch):
    """Yield each check's name, and the function that runs it."""
    files = {name: facts[0] for name, facts in real_bodies(data).items()}
    g1, t1, b1 = files["g1"], files["t1"], files["b1 with an arm"]
    tested = {
        name: files[name] for name in ("g1", "t1", "talos", "tron1", "bolt", "kraby", "solo8")
    }
    tested |= {"built-in g1": "g1", "built-in hexapod": "hexapod"}
    tested["t1 disguised"] = Copy(t1, 0).disguised().save(scratch / "disguised.urdf")
    tested["t1 at 3 kg"] = Copy(t1).scaled(3 / load_robot(t1).mass).save(scratch / "small.urdf")
    for name, source in tested.items():
        yield f"test {name}", partial(pass_walking_test, source)
    for name, urdf in WALKERS.items():
        yield f"test made, {name}", lambda urdf=urdf: pass_walking_test(loaded(urdf(), scratch))
    yield "estimator g1", partial(passes_on_the_estimator, g1)
    yield "pushes g1", partial(survives_pushes, g1)
    yield "follows tron1 for 30 s", partial(follows, files["tron1"], Velocity(0.4), 30)
    yield "follows g1 to a goal", partial(follows, g1, Goal(1.5, -0.5, 1.0), 10)
    yield "follows g1 standing", partial(follows, g1, Velocity(), 10, "stand")
    yield "follows kraby in a wave", partial(follows, files["kraby"], Velocity(0.05), 8, "wave")
    yield "hand b1 trotting", partial(holds_its_hand, b1, (0.55, 0.1, 1.0), "trot")
    yield "hand b1 leaning", partial(holds_its_hand, b1, (1.1, 0.1, 0.7), "stand", 0.05)
    yield "hand b1 walking there", partial(holds_its_hand, b1, (2.0, -0.6, 0.6), "trot", 1.0)
    yield "hand g1 standing", partial(holds_its_hand, g1, (0.3, -0.2, 0.95), "stand")
