"""Running a controller on a plant, and what is kept of it."""

from robot_dynamics.runs.fallen import fallen_qpos as fallen_qpos
from robot_dynamics.runs.following import TargetLog as TargetLog
from robot_dynamics.runs.judging import (
    judged as judged,
    verdict_of as verdict_of,
    with_verdict as with_verdict,
)
from robot_dynamics.runs.loop import (
    MAX_STEPS as MAX_STEPS,
    EndRun,
    count_steps as count_steps,
    exchanged as exchanged,
    finished_run as finished_run,
    run,
)
from robot_dynamics.runs.margins import judged_margins as judged_margins
from robot_dynamics.runs.metrics import (
    mean_speeds as mean_speeds,
    summary_lines as summary_lines,
)
from robot_dynamics.runs.mujoco_plant import MujocoPlant
from robot_dynamics.runs.native_plant import NativePlant
from robot_dynamics.runs.record import (
    RUN_FILES as RUN_FILES,
    Run,
    check_destination as check_destination,
    load_run,
    save_data as save_data,
    save_report as save_report,
    without_report as without_report,
)
from robot_dynamics.runs.recorder import Recorder as Recorder
from robot_dynamics.runs.simulated import (
    Push,
    SimulatedPlant as SimulatedPlant,
    timestep_for as timestep_for,
)
from robot_dynamics.runs.stepped import SteppedPlant as SteppedPlant

__all__ = ["EndRun", "MujocoPlant", "NativePlant", "Push", "Run", "load_run", "run"]
