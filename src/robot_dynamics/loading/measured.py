"""A two-wheeled robot from a TOML of measurements, in place of a URDF."""

import math
from dataclasses import MISSING, dataclass

import numpy as np

from robot_dynamics._base.settings import Settings, SettingsFile, Vector, bounded, positive
from robot_dynamics.loading.anatomy.wheels import tread
from robot_dynamics.loading.description import Description, Link
from robot_dynamics.loading.inertias import solid_inertia
from robot_dynamics.robot import GRAVITY, Inertia, Joint, Pose, Shape, below_the_axle

TABLES = ("body", "part", "wheels")
MAX_PARTS = 200

# A longer length is probably not in metres. The limits are in m, and in wheel radii.
_MAX_LENGTHS = {"radius": 0.8, "diameter": 1.6}
_MAX_OTHER_LENGTH, _MAX_RADII = 3.0, 40
_LENGTHS = ("track", "com_height", "com_forward", "swing_distance", "size", "at")
_MAX_DENSITY = 25_000  # kg/m³; lead has 11,300


@dataclass(frozen=True, kw_only=True)
class Wheels(Settings):
    """The table [wheels]. Mass, inertia and damping are those of one wheel."""

    radius: float = positive(MISSING)  # m
    track: float = positive(MISSING)  # m, between the middles of the tyres
    mass: float = positive(MISSING)  # kg
    inertia: float | None = positive(None)  # kg·m², about the axle
    damping: float = bounded(0.0, 0)  # N·m·s/rad


@dataclass(frozen=True, kw_only=True)
class Chassis(Settings):
    """The table [body]: all but the wheels."""

    mass: float = positive(MISSING)  # kg
    com_height: float = bounded(MISSING, -math.inf)  # m, of the centre of mass over the axle
    com_forward: float = 0.0  # m
    pitch_inertia: float | None = positive(None)  # kg·m², about the centre of mass
    swing_period: float | None = positive(None, 20)  # s, there and back, hung upside down
    swing_distance: float | None = positive(None)  # m, from that pivot to the centre of mass
    size: Vector | None = positive(None)  # m: depth, width and height
    yaw_inertia: float | None = positive(None)  # kg·m², of the whole robot, over the axle's middle


@dataclass(frozen=True, kw_only=True)
class Part(Settings):
    """A table [part.NAME]: a solid box."""

    mass: float = positive(MISSING)  # kg
    size: Vector = positive(MISSING)  # m: depth, width and height
    at: Vector = bounded(MISSING, -math.inf)  # m, of its middle from the axle's: forward, left, up


def read_measured(file: SettingsFile) -> Description:
    """Return the robot that a TOML's measurements describe, with its base on the axle."""
    _check_lengths(file)
    wheels = file.built(Wheels, "wheels", other_units={"diameter": ("radius", 0.5)})
    if wheels.track < wheels.radius / 5:
        raise file.error(f"wheels.track is {wheels.track} m. Measure from tyre to tyre.")
    pair = [_wheel(file, wheels, side, sign) for side, sign in (("left", 1), ("right", -1))]
    if "body" in file.content and "part" in file.content:
        raise file.error("part is given as well as [body]. Keep the one or the other.")
    inertia, shapes = (
        _from_parts(file, wheels) if file.table("part") else _from_totals(file, wheels, pair)
    )
    base = Link("body", str(file.path), -1, Pose(), None, inertia, shapes)
    return Description(file.path.stem, str(file.path), [base, *pair], [])


def _check_lengths(file: SettingsFile) -> None:
    if len(parts := file.table("part")) > MAX_PARTS:
        raise file.error(f"part has over {MAX_PARTS} tables. Weigh small parts together.")
    longest = _MAX_OTHER_LENGTH
    for keys in (("wheels",), ("body",), *(("part", name) for name in parts)):
        table = file.table(*keys)
        for key in (*_MAX_LENGTHS, *_LENGTHS):
            given = table.get(key)
            numbers = given if isinstance(given, list) else [given]
            size = max((abs(x) for x in numbers if isinstance(x, int | float)), default=0)
            if size > _MAX_LENGTHS.get(key, longest):
                raise file.error(
                    f"{'.'.join(keys)}.{key} is {given}, which looks like millimetres or "
                    "centimetres. Give every length in metres: 65 mm is 0.065."
                )
            if size and key in _MAX_LENGTHS:
                longest = min(longest, _MAX_RADII * size)


def _check_mass(file: SettingsFile, key: str, mass: float, volume: float) -> None:
    if mass > _MAX_DENSITY * volume:
        raise file.error(
            f"{key}.mass is {mass}, which for its size looks like grams. Give it in kilograms."
        )


def _wheel(file: SettingsFile, wheels: Wheels, side: str, sign: int) -> Link:
    radius, axis = wheels.radius, np.array([0.0, 1.0, 0.0])
    _check_mass(file, "wheels", wheels.mass, 2 * radius**3)
    hoop = wheels.mass * radius**2
    spin = wheels.inertia or 0.6 * hoop  # a solid disc has 0.5, and a tyre adds to that
    if spin > 1.01 * hoop:
        raise file.error(
            f"wheels.inertia is {spin}, more than a hoop's {hoop:.3g} kg m^2. Check its unit, "
            "and give a rotor's as motor.rotor_inertia."
        )
    across = 0.55 * spin  # a flat wheel has half
    return Link(
        f"{side}_wheel",
        str(file.path),
        0,
        Pose(np.array([0, sign * wheels.track / 2, 0])),
        Joint(f"{side}_wheel", "hinge", axis, damping=wheels.damping),
        Inertia(wheels.mass, matrix=np.diag([across, spin, across])),
        (tread(axis, np.zeros(3), radius),),
    )


def _box(size: Vector, middle: Vector) -> Shape:
    return Shape("box", tuple(side / 2 for side in size), Pose(np.array(middle)))


def _from_parts(file: SettingsFile, wheels: Wheels) -> tuple[Inertia, tuple[Shape, ...]]:
    inertias, shapes = [], []
    for name in file.table("part"):
        part = file.built(Part, "part", name)
        _check_mass(file, f"part.{name}", part.mass, math.prod(part.size))
        if part.at[2] - part.size[2] / 2 <= -wheels.radius:
            raise file.error(
                f"part.{name}.at puts the part into the floor. Give the place of its middle, "
                "measured from the middle of the axle."
            )
        shapes.append(_box(part.size, part.at))
        inertias.append(solid_inertia(shapes[-1], part.mass))
    whole = Inertia.combined(inertias)
    if whole.com[2] <= 0:
        raise file.error(f"part {below_the_axle(whole.com[2])} Check each part's `at`.")
    return whole, tuple(shapes)


def _from_totals(
    file: SettingsFile, wheels: Wheels, pair: list[Link]
) -> tuple[Inertia, tuple[Shape, ...]]:
    body = file.built(Chassis, "body")
    if body.com_height <= 0:
        raise file.error(f"body.com_height {below_the_axle(body.com_height)}")
    size = body.size or (wheels.radius, 0.75 * wheels.track, 2 * body.com_height)
    _check_mass(file, "body", body.mass, max(*size, wheels.track) ** 3)
    middle = (body.com_forward, 0.0, max(body.com_height, size[2] / 2 - wheels.radius / 2))
    box = _box(size, middle)
    _, pitch, yaw = np.diag(solid_inertia(box, body.mass).matrix)
    pitch = _pitch_inertia(file, body, pitch)
    if body.yaw_inertia:
        others = [link.inertia.placed(link.pose_in_base) for link in pair]
        least = Inertia.combined(others).matrix[2, 2] + body.mass * body.com_forward**2
        if not least < body.yaw_inertia < least + body.mass * (3 * max(*size, wheels.track)) ** 2:
            raise file.error(
                f"body.yaw_inertia is {body.yaw_inertia}, which a robot of this size cannot have. "
                f"Give that of the whole robot in kg m^2; the wheels alone have {least:.3g}."
            )
        yaw = body.yaw_inertia - least
    # The inertia in roll plays no part in balancing, but it must be one that a body could have.
    roll = pitch + yaw - 2 * min(body.mass * size[0] ** 2 / 12, pitch / 2, yaw / 2)
    com = np.array([body.com_forward, 0, body.com_height])
    return Inertia(body.mass, com, np.diag([roll, pitch, yaw])), (box,)


def _pitch_inertia(file: SettingsFile, body: Chassis, as_a_box: float) -> float:
    """Return the inertia about the centre of mass, kg·m², from whichever measurement is given."""
    if body.pitch_inertia and body.swing_period:
        raise file.error("body.swing_period is given as well as pitch_inertia. Keep one of them.")
    if body.pitch_inertia:
        key, inertia, advice = "pitch_inertia", body.pitch_inertia, "Give it in kg m^2."
    elif body.swing_period:
        arm = body.swing_distance or math.hypot(body.com_height, body.com_forward)
        key, advice = "swing_period", "Time ten swings, there and back, and divide by ten."
        inertia = body.mass * arm * (GRAVITY * (body.swing_period / (2 * math.pi)) ** 2 - arm)
        if inertia <= 0:
            raise file.error(
                f"body.swing_period is {body.swing_period} s, and even a point mass {arm:.3g} m "
                f"from its pivot takes {2 * math.pi * math.sqrt(arm / GRAVITY):.3f} s. {advice}"
            )
    elif body.size:
        return as_a_box
    else:
        raise file.error(
            "body.pitch_inertia is missing. Give it, or a swing_period, or the body's size; or "
            "list weighed parts as [part.NAME] in place of [body]."
        )
    if inertia > body.mass * (0.1 + 3 * max(*(body.size or (0,)), body.com_height)) ** 2:
        raise file.error(
            f"body.{key} is {getattr(body, key)}, which would put the mass "
            f"{math.sqrt(inertia / body.mass):.3g} m from its own centre. {advice}"
        )
    return inertia
