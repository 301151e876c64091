"""PPO's settings."""

from dataclasses import dataclass

from robot_dynamics._base.settings import Settings, bounded, positive
from robot_dynamics.errors import ConfigError

MAX_SAMPLES = 2**21  # in one rollout
# A GPU steps thousands of worlds in the time that it takes for one.
GPU_DEFAULTS = {"worlds": 2048}


@dataclass(frozen=True, kw_only=True)
class PpoSettings(Settings):
    """The defaults favour many small updates on fresh samples, since simulation is cheap."""

    worlds: int = bounded(256, 1, 100_000)
    horizon: int = bounded(16, 1, 10_000)  # steps in each world between updates
    epochs: int = bounded(2, 1, 100)  # passes over each rollout
    minibatch: int = bounded(512, 2)
    learning_rate: float = positive(4e-3, 1)  # at the start
    final_rate: float = bounded(0.05, 0, 1)  # the final learning rate, as a fraction
    discount: float = bounded(0.96, 0, 1)
    gae_lambda: float = bounded(0.8, 0, 1)
    clip: float = positive(0.2, 1)
    max_kl: float = positive(0.05)  # the rate is cut while an update's divergence is over this
    entropy: float = bounded(0.001, 0, 1)
    width: int = bounded(64, 2, 2048)  # of the actor's hidden layers
    critic_width: int = bounded(64, 1, 2048)
    depth: int = bounded(2, 1, 8)  # hidden layers in each network
    # The bounds on the actions' deviation at the start, in units of the task's `exploration`.
    deviations: tuple[float, float] = positive((0.3, 1.5))
    final_deviations: tuple[float, float] = positive((0.15, 1.5))  # and at the end
    symmetry: bool = True  # make the actor left-right symmetric, if the robot and the task allow

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 2:
            raise ConfigError(f"width is {self.width}; use an even number.")
        for name in ("deviations", "final_deviations"):
            if (pair := list(getattr(self, name))) != sorted(pair):
                raise ConfigError(f"{name} is {pair}; put the smaller number first.")
        if self.worlds * self.horizon > MAX_SAMPLES:
            raise ConfigError(f"worlds times horizon is over {MAX_SAMPLES:,}; use fewer.")
