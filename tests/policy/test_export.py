import ast
import shutil
from dataclasses import replace
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest
from exported import EXPORTS, TARGETS, Driver, raw_inputs, untrained

from robot_dynamics import (
    InputError,
    JointCommand,
    Measurement,
    MujocoPlant,
    Velocity,
    load_robot,
    run,
)
from robot_dynamics.evaluation import judge_walk
from robot_dynamics.hardware import Wiring
from robot_dynamics.learning import GoalTask, Task, VelocityTask
from robot_dynamics.learning.tracing import TracedPolicy
from robot_dynamics.orientation import quat_to_rotmat, rotmat_to_quat, zyx_to_quat, zyx_to_rotmat
from robot_dynamics.robot.geometry import Pose


@pytest.fixture(params=EXPORTS)
def export(request, tmp_path):
    if request.param == "c" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    return lambda policy: EXPORTS[request.param](policy, tmp_path)


def with_joints(robot, **values):
    each = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    bodies = [
        replace(b, joint=replace(b.joint, **x)) for b, x in zip(robot.bodies[1:], each, strict=True)
    ]
    return replace(robot, bodies=(robot.bodies[0], *bodies))


def test_an_export_walks_the_robot_and_matches_the_policy(export, trot, go2):
    driver = Driver(export(trot), trot).following(command := Velocity(0.5, 0, 0.6))
    assert judge_walk(run(driver, MujocoPlant(go2), seconds=4), command).failures == []
    assert driver.largest_error < 1e-5


def test_a_humanoids_export_matches_the_policy_on_joints_that_have_no_action(export):
    policy = untrained(VelocityTask(g1 := load_robot("g1")))
    driver = Driver(export(policy), policy).following(Velocity(0.5, 0.1, 0.3))
    assert len(run(driver, MujocoPlant(g1), seconds=0.7).trajectory["time"]) > 200
    assert driver.largest_error < 1e-4


def test_an_export_goes_from_a_real_robots_own_signals_to_its_weaker_motors(export, trot, go2):
    rng = np.random.default_rng(0)
    wired = {
        "sign": rng.choice([-1, 1], 12),
        "offset": rng.normal(size=12),
        "torque_limit": [5] * 12,
    }
    real = replace(with_joints(go2, **wired), imu=Pose(rotation=zyx_to_rotmat([2, 0.3, -1])))
    trot.fit(real)
    exported, trot.target = export(trot), Velocity(0.4, 0.1, 0)
    for _ in range(30):
        qpos = np.r_[0, 0, 0, zyx_to_quat(rng.normal(0, 0.2, 3)), go2.standing_joints]
        state = Measurement(0, qpos + np.r_[[0] * 7, rng.normal(0, 0.1, 12)], rng.normal(size=18))
        theirs = exported.step(
            {
                "orientation": rotmat_to_quat(quat_to_rotmat(qpos[3:7]) @ real.imu.rotation),
                "gyro": state.qvel[3:6] @ real.imu.rotation,
                "joint_positions": wired["sign"] * state.qpos[7:] + wired["offset"],
                "joint_velocities": wired["sign"] * state.qvel[6:],
                "command": [0.4, 0.1, 0],
            }
        )
        ours = Wiring(real).motor_command(trot.step(state))
        for name in TARGETS:
            np.testing.assert_allclose(theirs[name], getattr(ours, name), atol=1e-5)


@pytest.mark.parametrize("broken", ["orientation", "gyro", "joint_velocities", "command"])
def test_an_export_stops_for_good_at_an_input_that_is_not_finite(export, trot, go2, broken):
    exported = export(trot)
    good = raw_inputs(Measurement(0, go2.standing_qpos, np.zeros(18)), np.zeros(3))
    assert all(exported.step(good)["kp"])
    for inputs in (good | {broken: good[broken] * np.nan}, good):
        targets = exported.step(inputs)
        assert np.isfinite(list(targets.values())).all()
        assert all(targets["kd"]) and not any(targets["kp"]) and not any(targets["torque"])


class Everything(Task):
    """Uses each operation that a policy may, also where one arm of a choice is not finite."""

    def observe(self, seen):
        x, y, z = ca.vertsplit(seen.gyro)
        unary = ca.sin, ca.cos, ca.tan, ca.asin, ca.acos, ca.atan, ca.exp, ca.expm1, ca.log1p
        unary += ca.tanh, ca.floor, ca.ceil, ca.sign, ca.fabs, ca.logic_not
        binary = ca.atan2, ca.hypot, ca.fmin, ca.fmax, ca.copysign, ca.le, ca.eq, ca.ne
        return {
            "unary": [f(x) for f in unary],
            "binary": [f(y, z) for f in binary],
            "logic": [ca.logic_and(x < 0, y < 0), ca.logic_or(x < 0, y < 0)],
            "guarded": [ca.if_else(x > 0, ca.log(x) + x**1.5 + ca.sqrt(x), 1 / (y + 2))],
        }

    def act(self, seen, action):
        return JointCommand(position=action, velocity=-action, kp=1, kd=0.1, torque=action / 2)

    def rewards(self, now):
        return {}


def among_obstacles(robot):
    return GoalTask(robot, {"obstacles": {"beams": 5, "reach": 0.5}})


@pytest.mark.parametrize("kind", [Everything, GoalTask, among_obstacles])
def test_exports_of_other_tasks_match_whatever_the_joints_are_called(export, dog, kind):
    names = [f'{i} */ "\\??/\n\'\'\'"""é%s{{}}' for i in range(12)]
    policy, rng = untrained(kind(with_joints(dog, name=names))), np.random.default_rng(1)
    exported, definition = export(policy), policy.definition
    memory = definition.memory
    for _ in range(40):
        inputs = {name: rng.uniform(-0.9, 0.9, size) for name, size in definition.inputs.items()}
        inputs |= {"orientation": zyx_to_quat(rng.uniform(-1, 1, 3) * (3, 0.5, 0.5))}
        del inputs["memory"]
        ours, theirs = definition(inputs | {"memory": memory}), exported.step(inputs)
        memory = ours["memory"]
        for name in TARGETS:
            np.testing.assert_allclose(theirs[name], ours[name], atol=1e-5)
    assert memory[-1] == 0


def test_a_stored_graph_computes_what_casadi_does(dog):
    task, gyro = Everything(dog), ca.SX.sym("gyro", 3)
    terms = task.observe(SimpleNamespace(gyro=gyro)).values()
    oracle = ca.Function("oracle", [gyro], [ca.vertcat(*(x for term in terms for x in term))])
    graph = TracedPolicy(task).observe
    for point in [np.zeros(3), *np.random.default_rng(0).uniform(-1, 1, (30, 3))]:
        np.testing.assert_allclose(
            graph({"gyro": point})["observation"], oracle(point).full()[:, 0]
        )


def test_the_python_file_is_for_3_8_and_imports_nothing_from_outside(trot, tmp_path):
    trot.export(tmp_path / "p.py")
    tree = ast.parse((tmp_path / "p.py").read_text("ascii"), feature_version=(3, 8))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {ast.unparse(node).removeprefix("import ") for node in imports} == {
        "math",
        "operator",
        "warnings",
    }
    with pytest.raises(InputError, match=r"End its name in \.onnx"):
        trot.export(tmp_path / "p.pt")
