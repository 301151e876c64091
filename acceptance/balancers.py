"""The long checks of two-wheeled robots."""

import numpy as np
from balancing import (
    FILES,
    MOTORS,
    Compiled,
    compiles,
    delay_margin_holds,
    header_balances,
    matches_model,
    pitch_of,
    recovers,
    survives_push,
    tracks,
    with_motor,
)

from robot_dynamics import load_robot, run
from robot_dynamics.balancer import Design, Firmware, LqrSettings, Rig

# Each goes under [motor] of the built-in.


def header_check(folder, motor):
    errors = header_balances(folder, motor)
    design = Design(with_motor(folder, motor), LqrSettings(delay=0.005))
    rigs = [Rig(each, ideal=True) for each in (Firmware(design), Compiled(design, folder))]
    gap = np.abs(np.subtract(*(pitch_of(run(x, x.plant(lean=0.2), seconds=4)) for x in rigs))).max()
    assert gap < 1e-5, gap
    compiles(design, folder, "g++", "-std=c++11", "-x", "c++", "-c")
    compiles(design, folder, "avr-gcc", "-std=c99", "-mmcu=atmega328p", "-c")
    return (
        f"a step differs from Python's by {max(errors):.1e} of full scale, a run by {gap:.1e} rad"
    )


def balancer_checks(data, scratch):
    """Yield each check's name, its function and its arguments."""
    for name, source in {"built-in": "balancer", **{k: data / x for k, x in FILES.items()}}.items():
        for check in (recovers, survives_push, tracks, matches_model, delay_margin_holds):
            yield f"{name} {check.__name__}", lambda c, s: c(Design(load_robot(s))), (check, source)
    for motor in MOTORS:
        yield f"header {motor}", header_check, (scratch, motor)
        yield (
            f"{motor} delay_margin_holds",
            lambda m: delay_margin_holds(Design(with_motor(scratch, m), LqrSettings(delay=0.005))),
            (motor,),
        )
