"""Tests that any controller can take, judged in MuJoCo."""

from robot_dynamics.evaluation.crossing import (
    Crossings as Crossings,
    CrossingSettings as CrossingSettings,
)
from robot_dynamics.evaluation.disturbances import DISTURBANCES as DISTURBANCES, LEVELS as LEVELS
from robot_dynamics.evaluation.examiner import Examiner as Examiner
from robot_dynamics.evaluation.folder import (
    SUMMARY as SUMMARY,
    check_folder as check_folder,
    run_folder as run_folder,
    write_folder as write_folder,
)
from robot_dynamics.evaluation.getting_up import getting_up as getting_up
from robot_dynamics.evaluation.recipes import (
    MpcRecipe as MpcRecipe,
    PolicyRecipe as PolicyRecipe,
    Recipe as Recipe,
)
from robot_dynamics.evaluation.robustness import Outcome, RobustnessSettings, robustness_test
from robot_dynamics.evaluation.scorecard import Scorecard
from robot_dynamics.evaluation.sizing import (
    JOINT_HEADER as JOINT_HEADER,
    POWER_HEADER as POWER_HEADER,
    Sizing as Sizing,
    SizingSettings as SizingSettings,
    heat_factors as heat_factors,
)
from robot_dynamics.evaluation.spread import (
    Sensing as Sensing,
    crossing_tries as crossing_tries,
    robustness_outcomes as robustness_outcomes,
    walking_trials as walking_trials,
)
from robot_dynamics.evaluation.terrain_card import TerrainCard as TerrainCard
from robot_dynamics.evaluation.verdicts import (
    scorecard_verdict as scorecard_verdict,
    walking_verdict as walking_verdict,
)
from robot_dynamics.evaluation.walking import (
    SHOWN as SHOWN,
    Trial,
    command_label as command_label,
    commands_left_out as commands_left_out,
    judge_walk,
    marks as marks,
    pace as pace,
    walking_commands,
    walking_test,
    worst_figure as worst_figure,
)

__all__ = [
    "Outcome",
    "RobustnessSettings",
    "Scorecard",
    "Trial",
    "judge_walk",
    "robustness_test",
    "walking_commands",
    "walking_test",
]
