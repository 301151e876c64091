"""Calls to the services of Unitree's own software, which answer on topics of their own."""

import json
import time
from collections.abc import Callable
from typing import Any

from robot_dynamics.errors import MeasurementError
from robot_dynamics.live.unitree import bus
from robot_dynamics.live.unitree.bus import Bus

SWITCHER, SPORT = "motion_switcher", "sport"
CHECK_MODE, RELEASE, LIE_DOWN = 1001, 1003, 1005
_PATIENCE, _REPEAT = 5.0, 0.5  # s. A request may be sent before the service has been discovered


def caller(link: Bus, service: str) -> Callable[[int], str]:
    """Return the function that makes a call, and returns the text of its answer."""
    send = link.writer(f"rt/api/{service}/request", bus.Request)
    take = link.reader(f"rt/api/{service}/response", bus.Response)

    def call(number: int) -> str:
        identity, began = bus.Identity(time.monotonic_ns(), number), time.perf_counter()
        header, due = bus.RequestHeader(identity, bus.Lease(0), bus.Manner(0, False)), began
        while (now := time.perf_counter()) < began + _PATIENCE:
            if now >= due:
                send(bus.Request(header, "{}", []))
                due += _REPEAT
            for answer in take():
                if answer.header.identity.id != identity.id:
                    continue
                if code := answer.header.status.code:
                    raise MeasurementError(
                        f"The robot's {service} refused call {number}, with code {code}. Nothing "
                        "was sent to the motors. Restart the robot, and try again."
                    )
                return answer.data
            time.sleep(0.005)
        raise MeasurementError(
            f"The robot's {service} did not answer, so its own controller may have the motors. "
            "Nothing was sent to them. Check the link, and that the robot has finished starting."
        )

    return call


def mode_of(answer: str) -> Any:
    """Return the name of the maker's controller that runs, which is empty if none does."""
    try:
        return json.loads(answer)["name"]
    except (ValueError, LookupError, TypeError):
        raise MeasurementError(
            f"The robot's {SWITCHER} answered {answer[:80]!r}, which is no mode. Restart it."
        ) from None


def answerer(link: Bus, service: str, answer: Callable[[int], str | None]) -> Callable[[], None]:
    """Return the function that serves waiting calls. `answer` gives None for one that it lacks."""
    take = link.reader(f"rt/api/{service}/request", bus.Request)
    send = link.writer(f"rt/api/{service}/response", bus.Response)

    def serve() -> None:
        for request in take():
            text = answer((identity := request.header.identity).api_id)
            status = bus.Status(3203 if text is None else 0)  # Unitree's code for no such call
            send(bus.Response(bus.ResponseHeader(identity, status), text or "", []))

    return serve
