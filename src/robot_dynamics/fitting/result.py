"""What a fit found, and its verdict."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from robot_dynamics._base.types import Array
from robot_dynamics._base.verdict import Verdict
from robot_dynamics.fitting.unknowns import UNITS
from robot_dynamics.robot import Robot

Status: TypeAlias = Literal["determined", "rough", "undetermined"]
_EXPLAINED = 0.3  # of the joints' motion: the most that a sound model may be off by


@dataclass(frozen=True)
class Number:
    """A figure of one joint, or of all if `joint` is None.

    It is "determined" if it is known within 10%. It is "rough" if not, though the logs need
    another value than its prior. Otherwise it is "undetermined", and its `value` is the prior.
    """

    name: str
    joint: str | None
    prior: float
    value: float
    margin: float | None  # half of the interval that the logs allow
    status: Status

    @property
    def label(self) -> str:
        """Its name, after its joint's."""
        return f"{self.joint}.{self.name}" if self.joint else self.name

    def cells(self) -> list[str]:
        """Return its row of a table."""
        margin = "" if self.status == "undetermined" else f"± {self.margin:.2g}"
        figures = f"{self.prior:.3g}", f"{self.value:.3g}", margin, UNITS[self.name]
        return [self.label, *figures, self.status]


HEADER = "", "prior", "fitted", "", "", ""


@dataclass(frozen=True, eq=False)
class Trace:
    """A log's joint positions (samples, joints) in rad, and those of the replays."""

    name: str
    time: Array  # s
    logged: Array  # NaN where a joint is not compared
    before: Array
    after: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """The fitted `robot`. Errors are rms, in rad, on samples that the fit did not use."""

    robot: Robot
    numbers: tuple[Number, ...] = field(repr=False)
    rms_before: float
    rms_after: float
    rms_fitted: float  # on the samples that it did use
    motion: float  # rms of the held-out positions about their means
    held_out: str  # in words
    joint_names: list[str] = field(repr=False)  # of the traces
    traces: tuple[Trace, ...] = field(repr=False)

    @property
    def delay(self) -> float:
        """How late the targets reach the motors, s."""
        return self.robot.drives.delay

    def labels(self, status: Status) -> list[str]:
        """Return the numbers that have a status."""
        return [number.label for number in self.numbers if number.status == status]

    def verdict(self) -> Verdict:
        """Judge the fit, by whether its model follows what was held out."""
        name, counts = self.robot.name, [len(self.labels(x)) for x in Status.__args__]  # type: ignore[attr-defined]
        errors = f"from {self.rms_before:.4f} to {self.rms_after:.4f} rad rms on {self.held_out}"
        if self.rms_after > min(_EXPLAINED * self.motion, 1.1 * self.rms_before + 1e-4):
            return Verdict(
                False,
                f"The fitted {name} does not follow its logs: its error went {errors}.",
                f"The joints moved by {self.motion:.3f} rad rms.",
                "Check the gains, the order and signs of the joints, and that nothing touched "
                "them. Or record larger motions.",
            )
        return Verdict(
            True,
            f"The error of {name} went {errors}.",
            "Of its numbers, {} are determined within 10%, {} are rough, and {} are not determined "
            "and keep their priors.".format(*counts),
            "Quicker and larger motions determine more." * (counts[0] < sum(counts) / 2),
        )

    def to_table(self) -> dict[str, Any]:
        """Return the facts, as `--json` prints them."""
        names = "delay", "rms_before", "rms_after", "rms_fitted", "held_out"
        return {
            "robot": self.robot.name,
            **{name: getattr(self, name) for name in names},
            "rough": self.labels("rough"),
            "undetermined": self.labels("undetermined"),
            "numbers": [asdict(number) for number in self.numbers],
        }
