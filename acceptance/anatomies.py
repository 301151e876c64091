"""Real bodies of every kind, and copies of them, whose anatomy must be found with no settings."""

import numpy as np
from bodies import mirror_holds, skeleton, stands
from copies import Copy
from robot_files import EXAMPLE_BODIES, REFERENCE_BODIES, example_robots
from scipy.spatial.transform import Rotation

from robot_dynamics import load_robot


def real_bodies(data):
    """Return each body's file, and the legs, contact and gait that it has, by name."""
    folders = (data, REFERENCE_BODIES), (example_robots(), EXAMPLE_BODIES)
    return {name: (at / x[0], *x[1:]) for at, table in folders for name, x in table.items()}


def is_found(scratch, path, legs, contact, gait, copies=6):
    """Half of the copies also have their base turned at random, and so may face either way."""
    robot = load_robot(path)
    for seed in range(copies):
        copy = Copy(path, seed).disguised()
        if is_turned := seed % 2:
            copy.facing(*Rotation.random(rng=seed).as_euler("xyz"))
        other = load_robot(copy.save(scratch / "copy.urdf"))
        assert [leg.contact.kind for leg in other.legs] == [contact] * legs, seed
        assert (other.gait and other.gait.name) == gait and skeleton(other)[1] == skeleton(robot)[1]
        assert abs(other.standing_height - robot.standing_height) < 1e-3, seed
        assert is_turned or np.abs(skeleton(other)[0] - skeleton(robot)[0]).max() < 1e-3, seed
        stands(other)
        mirror_holds(other)
    mirror_holds(robot)
    return f"{robot.kind}, {robot.standing_height:.3f} m high; {stands(robot)}; {copies} copies too"
