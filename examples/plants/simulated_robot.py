"""What stands in for the hardware in rehearsal.py: a process that keeps to the wall clock."""

import gc
import multiprocessing
import signal
import time

import numpy as np

from robot_dynamics import JointCommand, MujocoPlant
from robot_dynamics.hardware import Sensors

TIMESTEP = 0.001  # s


def state_layout(robot):
    joints, vectors = len(robot.joints), {"orientation": 4, "gyro": 3, "accelerometer": 3}
    vectors |= {"joint_positions": joints, "joint_velocities": joints}
    vectors |= {"foot_contact": len(robot.legs)}
    # No real robot could tell its qpos, or the wall time since which it has had only damping.
    vectors |= {"torques": joints, "qpos": robot.nq}
    numbers = [(name, float) for name in ("time", "wall_time", "damped_since")]
    return np.dtype(numbers + [(name, float, (size,)) for name, size in vectors.items()])


class SimulatedRobot:
    """The near end of the link. `shove` is a torque (3,) on the base, N·m, for trying faults."""

    def __init__(self, robot):
        context, self._layout = multiprocessing.get_context("spawn"), state_layout(robot)
        self._state = context.Array("b", self._layout.itemsize)
        self._command, self.shove = (
            context.Array("d", 5 * len(robot.joints)),
            context.RawArray("d", 3),
        )
        self._is_up = context.Event()
        arguments = robot, self._state, self._command, self.shove, self._is_up
        self._process = context.Process(target=simulate, args=arguments, daemon=True)
        self._process.start()

    def wait(self):
        while not self._is_up.wait(0.1):
            if not self._process.is_alive():
                raise RuntimeError("The simulated robot did not start")

    def receive(self):
        with self._state:
            return np.frombuffer(self._state.get_obj(), self._layout).copy()[0]

    def send(self, rows):
        with self._command:
            np.frombuffer(self._command.get_obj())[:] = rows.ravel()

    def close(self):
        self._process.terminate()
        self._process.join()


def simulate(robot, shared_state, shared_command, shove, is_up):
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C does not switch a robot off
    plant = MujocoPlant(robot, timestep=TIMESTEP, sensors=Sensors.typical().updated({"delay": 0}))
    for _ in range(3000):
        plant.step(JointCommand(kd=robot.joint_values("kd")))  # it sinks to the floor
    state = np.frombuffer(shared_state.get_obj(), state_layout(robot))
    parent, damped_since, due = multiprocessing.parent_process(), 0.0, time.perf_counter()
    gc.freeze()
    while parent.is_alive():
        with shared_command:
            position, velocity, kp, kd, torque = np.array(shared_command.get_obj()).reshape(5, -1)
        is_damped = kd.any() and not (kp.any() or torque.any() or velocity.any())
        damped_since = (damped_since or time.perf_counter()) if is_damped else 0.0
        plant.data.xfrc_applied[1, 3:] = shove[:]
        command = JointCommand(position=position, velocity=velocity, kp=kp, kd=kd, torque=torque)
        now, torques = plant.step(command)
        times = now.time, time.perf_counter(), damped_since
        with shared_state:
            state[0] = *times, *vars(now.readings).values(), torques, now.qpos
        is_up.set()
        due += TIMESTEP
        time.sleep(max(due - time.perf_counter(), 0))
