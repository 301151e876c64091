"""`robodyn serve`."""

import math
import sys
import threading
from dataclasses import dataclass, fields
from typing import Annotated, Literal

import tyro
from tyro.conf import arg

from robot_dynamics.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class Serve:
    """Simulate a robot that speaks its maker's protocol, on loopback, to rehearse with."""

    robot: Annotated[tyro.conf.Positional[str], arg(metavar="ROBOT")]
    """go2, g1, or a file of a Go2, a B2 or a G1."""
    protocol: Literal["unitree"] = "unitree"
    """The protocol."""
    domain: Annotated[int, arg(metavar="N")] = 1
    """The DDS domain. Connect with: robodyn walk ROBOT --plant unitree:lo:N"""
    seconds: Annotated[float, arg(metavar="S")] = math.inf
    """Stop after this long, and not only at Ctrl-C."""
    drop: Annotated[float, arg(metavar="SHARE")] = 0.0
    """Lose this share of the messages, both ways."""
    reorder: Annotated[float, arg(metavar="SHARE")] = 0.0
    """Let this share be overtaken."""
    corrupt: Annotated[float, arg(metavar="SHARE")] = 0.0
    """Spoil the CRC of this share."""
    delay: Annotated[float, arg(metavar="S")] = 0.0
    """Delay every message, each way."""
    gap: Annotated[float, arg(metavar="S")] = 0.0
    """Send no states for this long, every 3 s."""
    sticks: Annotated[tuple[float, float, float], arg(metavar="AHEAD LEFT TURN")] = (0.0, 0.0, 0.0)
    """Hold the remote's sticks here, from -1 to 1."""
    damp_after: Annotated[float | None, arg(metavar="S")] = None
    """Press the remote's L2 + B this long after the first command."""
    seed: int = 0
    """For the sensors' errors, and the faults."""
    json: bool = False
    """At the end, print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics._base.interrupts import handling
        from robot_dynamics.cli.output import print_json, print_table
        from robot_dynamics.live.unitree import Server, ServerSettings
        from robot_dynamics.loading import load_robot

        if not self.seconds > 0:
            raise ConfigError(f"seconds is {self.seconds}; use more than 0.")
        settings = ServerSettings(**{x.name: getattr(self, x.name) for x in fields(ServerSettings)})
        server, is_over = Server(load_robot(self.robot), self.domain, settings), threading.Event()
        with handling(["SIGINT", "SIGTERM", "SIGBREAK"], lambda *_: is_over.set()):
            print(f"Serving. Connect with --plant unitree:lo:{self.domain}", file=sys.stderr)
            server.run(lambda seconds: seconds < self.seconds and not is_over.is_set())
        facts = server.close()
        if self.json:
            print_json(facts)
        else:
            print_table([[name.replace("_", " "), str(value)] for name, value in facts.items()])
        return 0
