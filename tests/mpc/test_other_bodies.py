"""The MPC on bodies other than four legs of three joints."""

from dataclasses import replace

import bodies
import casadi as ca
import mujoco
import numpy as np
import pytest
from bodies import ANKLE, BLADE, HUMAN_LEG, SOLE, biped, loaded
from ipopt_problem import ipopt_plan, problem

from robot_dynamics import Goal, Mpc, MujocoPlant, Push, load_robot, mpc, run
from robot_dynamics.errors import ConfigError, ModelError
from robot_dynamics.estimation import Estimated, EstimatorSettings
from robot_dynamics.evaluation.walking import walking_commands, walking_trial
from robot_dynamics.mpc.problem.feet import PITCH, ROLL, YAW
from robot_dynamics.mpc.problem.gait import mode_names
from robot_dynamics.mpc.problem.limits import LIMITS
from robot_dynamics.physics import Sensors
from robot_dynamics.robot import nearest_arm

TWO_JOINTS = (("", bodies.Y, -0.1), ("0 0 -0.2", bodies.Y, -0.1))


@pytest.fixture(scope="module")
def on_soles(tmp_path_factory):
    robot = loaded(biped(), tmp_path_factory.mktemp("biped"))
    return robot.with_joints(replace(joint, torque_limit=30) for joint in robot.joints)


@pytest.mark.parametrize(
    ("foot", "rows", "turns", "is_all_driven", "spare"),
    [
        (SOLE, HUMAN_LEG + ANKLE, (ROLL, PITCH, YAW), True, 0),
        (BLADE, HUMAN_LEG + ANKLE, (PITCH, YAW), True, 1),
        (BLADE, HUMAN_LEG + ANKLE[:1], (PITCH, YAW), True, 0),
        (SOLE, HUMAN_LEG + ANKLE[:1], (PITCH, YAW), True, 0),
        (SOLE, HUMAN_LEG[1:] + ANKLE, (ROLL, PITCH, YAW), False, 0),
        (bodies.BALL, HUMAN_LEG, (), True, 1),
    ],
)
def test_a_foot_has_only_its_own_freedoms(tmp_path, foot, rows, turns, is_all_driven, spare):
    model = mpc.CentroidalModel(loaded(biped(foot, rows), tmp_path))
    for found in model.feet:
        assert (found.turns, all(found.driven), len(found.spare)) == (turns, is_all_driven, spare)
    assert model.state_size == 12 + 2 * len(rows)
    assert model.input_size == 2 * (3 + len(turns) + len(rows))


def test_a_humanoids_upper_body_stays_out_of_the_problem():
    model = mpc.CentroidalModel(load_robot("g1"))
    assert (model.state_size, model.input_size) == (24, 24)


def test_wrenches_change_the_momentum_as_they_do_in_mujoco(on_soles):
    model, rng = mpc.CentroidalModel(on_soles, "full"), np.random.default_rng(0)
    state = np.r_[np.zeros(6), 0, 0, 2, 0.4, -0.2, 0.1, model.default_joints]
    state[12:] += rng.uniform(-0.3, 0.3, 12)
    inputs = np.r_[rng.normal(0, 50, 6), rng.normal(0, 5, 6), np.zeros(12)]
    theirs = mujoco.MjModel.from_xml_string(on_soles.to_mjcf())
    data = mujoco.MjData(theirs)
    data.qpos = model.qpos(state)
    mujoco.mj_forward(theirs, data)
    for leg, rows in zip(on_soles.legs, model.foot_rows, strict=True):
        body = leg.contact.body + 1
        rotation, force = data.xmat[body].reshape(3, 3), inputs[rows[:3]]
        point = data.xpos[body] + rotation @ leg.contact.center
        moment = rotation @ inputs[rows[3:]]
        mujoco.mj_applyFT(theirs, data, force, moment, point, body, data.qfrc_applied)
    mujoco.mj_forward(theirs, data)
    data.qvel = data.qacc  # from rest, so the momentum of that velocity is the momentum's rate
    mujoco.mj_forward(theirs, data)
    mujoco.mj_subtreeVel(theirs, data)
    expected = np.r_[data.subtree_linvel[1], data.subtree_angmom[1] / on_soles.mass]
    np.testing.assert_allclose(model.flow(state, inputs)[:6], expected, atol=1e-6)


@pytest.mark.parametrize(("x", "y"), [(0.079, 0.034), (-0.079, 0), (0.081, 0), (0, -0.036)])
def test_a_margin_is_negative_once_the_pressure_leaves_the_sole(on_soles, x, y):
    foot = mpc.CentroidalModel(on_soles).feet[0]
    margins = ca.evalf(foot.moment_margins(100, ca.SX([100 * y, -100 * x, 0]), 1, 0.5))
    assert (margins.full().min() > 0) == (abs(x) < 0.08 and abs(y) < 0.035)


def test_a_weak_ankle_shortens_the_sole(on_soles):
    weak = on_soles.with_joints(replace(joint, torque_limit=4) for joint in on_soles.joints)
    foot = mpc.CentroidalModel(weak).feet[0]
    margins = ca.evalf(foot.moment_margins(weak.weight, ca.SX([0, 4, 0]), 1, 0.5))
    assert margins.full().min() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "gait", "modes"),
    [
        ("g1", "walk", ["R", "STANCE", "L", "STANCE"]),
        ("hexapod", "tripod", ["RF_LM_RH", "LF_RM_LH"]),
    ],
)
def test_each_body_has_its_own_gaits(name, gait, modes):
    robot = load_robot(name)
    settings = mpc.derive_settings(robot)[0]
    assert mpc.usual_gait(robot, settings) == gait
    assert list(settings.gaits[gait].modes) == modes and settings.gaits[gait].can_travel
    assert not settings.gait_named("stand").can_travel
    with pytest.raises(ConfigError, match=gait):
        Mpc(robot, gait="trot")
    with pytest.raises(ConfigError, match=r"gaits\.own: .* is not a mode"):
        settings.updated({"gaits": {"own": {"modes": ["L", "LF_RH"], "durations": [1, 1]}}})


def test_a_wave_lifts_one_leg_at_a_time_from_back_to_front():
    modes = mpc.derive_settings(load_robot("hexapod"))[0].gaits["wave"].modes
    legs = {*mode_names(6)[-2].split("_"), "RH"}
    assert [(legs - {*mode.split("_")}).pop() for mode in modes] == [
        "RH",
        "RM",
        "RF",
        "LH",
        "LM",
        "LF",
    ]


@pytest.mark.parametrize(
    ("urdf", "why"),
    [
        (bodies.on_wheels([f"{x} {y} 0" for x in (0.2, -0.2) for y in (0.1, -0.1)]), "wheels roll"),
        (biped(SOLE, (*TWO_JOINTS, ANKLE[0])), "step sideways"),
    ],
)
def test_a_body_that_it_cannot_take_is_told_why_and_pointed_to_training(tmp_path, urdf, why):
    with pytest.raises(ModelError, match=f"{why}.*robodyn train"):
        Mpc(loaded(urdf, tmp_path))


def test_settings_for_another_body_are_refused(on_soles, anymal):
    with pytest.raises(ConfigError, match=r"4 legs with 12 joints.*derive_settings"):
        Mpc(on_soles, *mpc.derive_settings(anymal), gait="stance")
    with pytest.raises(ModelError, match="no arm"):
        Mpc(anymal, hand=(0.5, 0, 0.7))


@pytest.mark.slow
def test_a_bipeds_plan_is_ipopts(on_soles):
    knees = [3, 9]
    bend = abs(on_soles.standing_joints[knees[0]]) - 0.1
    terms = LIMITS["foot_placement"].tuned(weight=0), LIMITS["knee_bend"].tuned(least=bend)
    solver, start, rest = problem(on_soles, terms, sqp={"integrator": "euler"})
    start[[1, 11]] = 0.1, 0.002  # with both soles held, a harsher start fixes the knees' speeds
    rest[1].states[0, 8] += 0.05  # so high that the knee would straighten
    plan, sides = solver.solve(0, start, *rest), np.sign(start[12:][knees])

    def bent(x, _):
        return (
            0,
            [],
            [side * x[12 + knee] - bend for side, knee in zip(sides.tolist(), knees, strict=True)],
        )

    cost, states = ipopt_plan(solver, plan, start, rest[1].states[0], bent)
    assert plan.status == "converged" and np.abs(plan.inputs[:, 6:12]).max() > 1
    assert plan.multipliers.max() > 0.01
    assert plan.cost == pytest.approx(cost, abs=1e-6)
    np.testing.assert_allclose(plan.states, states, atol=1e-5)


@pytest.mark.slow
def test_a_biped_walks_to_a_goal_on_its_estimator_through_a_push(on_soles):
    controller = Mpc(on_soles, target=Goal(0.5, 0.1))
    push = Push(1.5, 0, 2 * on_soles.mass, 0.1)
    plant = MujocoPlant(on_soles, sensors=Sensors.typical(), pushes=[push], self_collision=True)
    result = run(Estimated(controller, on_soles, EstimatorSettings(latency=0.01)), plant, seconds=3)
    assert result.metrics["followed"] and result.metrics["max_tilt"] < 0.2
    assert {*result.trajectory["planned_contacts"].sum(axis=1)} == {1, 2}


@pytest.mark.parametrize(
    "urdf",
    [
        pytest.param(biped(BLADE), marks=pytest.mark.long, id="a spare joint"),
        pytest.param(
            bodies.splayed([40, 90, 140, -40, -90, -140]), marks=pytest.mark.slow, id="six legs"
        ),
        pytest.param(
            bodies.builders.robot(
                *(
                    bodies.chain(f"leg{i}_", "trunk", mount, TWO_JOINTS, bodies.BALL)
                    for i, mount in enumerate(
                        f"{x} {y} 0" for x in (0.2, -0.2) for y in (0.1, -0.1)
                    )
                )
            ),
            marks=pytest.mark.slow,
            id="too few joints",
        ),
    ],
)
def test_it_walks_a_curve(tmp_path, urdf):
    robot = loaded(urdf, tmp_path)
    command = next(x for x in walking_commands(robot) if x.vx and x.yaw_rate)
    trial = walking_trial(robot, Mpc(robot, target=command), command, 3.3)
    assert trial.passed, trial.failures


@pytest.mark.slow
def test_a_hand_is_held_or_the_verdict_says_not(tmp_path):
    robot, point = loaded(bodies.with_an_arm(), tmp_path), (0.7, 0.1, 0.5)
    arm = nearest_arm(robot, point)
    assert [robot.joint_names[j] for j in arm.joints] == [f"arm{n}_joint" for n in range(4)]
    controller = Mpc(robot, hand=point)
    result = run(controller, MujocoPlant(robot), seconds=4)
    theirs = mujoco.MjModel.from_xml_string(robot.to_mjcf())
    data = mujoco.MjData(theirs)
    data.qpos = result.trajectory["qpos"][-1]
    mujoco.mj_kinematics(theirs, data)
    assert np.linalg.norm(data.body("arm4").xpos - point) < 0.02 and data.qpos[0] > 0.2
    assert result.metrics["followed"] and "held its hand" in result.metrics["verdict"]

    controller.gait, controller.hand = "stand", (2, 0, 0.5)
    result = run(controller, MujocoPlant(robot), seconds=3)
    assert not (result.fell or result.metrics["followed"])
    assert "did not hold its hand" in result.metrics["verdict"]
