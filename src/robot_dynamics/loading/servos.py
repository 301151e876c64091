"""A robot TOML's [servo] and [actuators], and common servos by name."""

import math
from dataclasses import replace

from robot_dynamics._base.settings import SettingsFile
from robot_dynamics.errors import ConfigError, suggest
from robot_dynamics.loading.description import Description
from robot_dynamics.robot import Drives, Servo

_KG_CM, _SIXTH, _RPM = 0.0980665, math.pi / 3, math.pi / 30  # N·m, rad and rad/s
_MICROSECOND = math.pi / 2000  # rad, of the pulse of a servo that turns half way round

# Torque, speed, voltage and dead band are the makers' datasheets'. A smart servo's band is from the
# gain that Rhoban's BAM measured for its register. All else is `Servo`'s guess.
PRESETS = {
    # Tower Pro's MG90S and MG996R
    "MG90S": Servo(
        stall_torque=2.2 * _KG_CM,
        no_load_speed=_SIXTH / 0.08,
        voltage=6,
        dead_band=5 * _MICROSECOND,
    ),
    "MG996R": Servo(
        stall_torque=11 * _KG_CM,
        no_load_speed=_SIXTH / 0.14,
        voltage=6,
        dead_band=5 * _MICROSECOND,
    ),
    # DSServo's DS3218
    "DS3218": Servo(
        stall_torque=21.5 * _KG_CM,
        no_load_speed=_SIXTH / 0.14,
        voltage=6.8,
        dead_band=3 * _MICROSECOND,
    ),
    # Feetech's STS3215, for 7.4 V
    "STS3215": Servo(
        stall_torque=19.5 * _KG_CM,
        no_load_speed=52 * _RPM,
        voltage=7.4,
        rate=100,
        delay=0.01,
        dead_band=0.003,
        backlash=0.009,
        feedback="position",
        band=1 / (0.166 * 32),
        firmware_gain=32,
    ),
    # Robotis's Dynamixel XL330-M288-T
    "XL330": Servo(
        stall_torque=0.52,
        no_load_speed=103 * _RPM,
        voltage=5,
        rate=100,
        delay=0.01,
        dead_band=0,
        backlash=0.009,
        feedback="position",
        band=1 / (0.00288 * 400),
        firmware_gain=400,
    ),
}


def at_voltage(servo: Servo, voltage: float) -> Servo:
    """Return a servo on another supply, to which its torque and speed are in proportion."""
    share = voltage / (servo.voltage or voltage)
    scaled = {name: share * getattr(servo, name) for name in ("stall_torque", "no_load_speed")}
    return servo.updated(scaled | {"voltage": voltage})


def _servo(table: dict[str, object], earlier: Servo | None) -> Servo:
    table = dict(table)
    name = table.pop("preset", None)
    if name is not None and not (earlier := PRESETS.get(str(name).upper())):
        raise ConfigError(f"servo.preset is {name!r}. {suggest(str(name).upper(), PRESETS)}")
    if not earlier and (missing := {"stall_torque", "no_load_speed"} - table.keys()):
        raise ConfigError(
            f"servo.{min(missing)} is missing. Add it, or a preset: {', '.join(PRESETS)}."
        )
    servo = earlier or Servo()
    if voltage := servo.updated(table, "servo.").voltage:
        servo = at_voltage(servo, voltage)
    return servo.updated(table, "servo.")


def with_drives(description: Description, file: SettingsFile) -> Description:
    """Return a description with a file's two tables. A servo sets the figures of every joint."""
    drives, links, stated = description.drives, description.links, description.stated
    if "servo" in file.content:
        servo = file.changed("servo", lambda table: _servo(table, description.drives.servo))
        drives, figures = Drives.of(servo), servo.joint_figures()
        links = [replace(x, joint=replace(x.joint, **figures)) if x.joint else x for x in links]
        stated |= {(x.joint.name, key) for x in links if x.joint for key in figures}
    if table := file.table("actuators"):
        if drives.servo:
            raise file.error("actuators is for motors. A servo's delay goes under [servo].")
        if unknown := table.keys() - {"curve", "delay"}:
            raise file.error(f"actuators.{min(unknown)} is not a setting here. Use curve or delay.")
        drives = file.applied(drives, "actuators")
    return replace(description, links=links, stated=stated, drives=drives)
