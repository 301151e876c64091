"""Where real robots' files are: in the folder of reference files, or in example-robot-data."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from copies import Copy

from robot_dynamics import load_robot

REFERENCE_FILES = {
    "anymal_c urdf": "ocs2/anymal_c/anymal.urdf",
    "anymal_c mjcf": "robots/anymal_c_mjcf/scene.xml",
    "a1": "robots/a1_urdf/a1.urdf",
    "go2 urdf": "robots/go2_urdf/go2_description.urdf",
    "go2 mjcf": "robots/go2_mjcf/scene.xml",
    "solo12 without meshes": "robots/solo12_urdf/solo12.urdf",
}
EXAMPLE_FILES = {
    "solo12": "solo_description/robots/solo12.urdf",
    "go1": "go1_description/urdf/go1.urdf",
    "b1": "b1_description/urdf/b1.urdf",
    "laikago": "laikago_description/urdf/laikago.urdf",
    "hyq": "hyq_description/robots/hyq_no_sensors.urdf",
    "b1 with an arm": "b1_description/urdf/b1-z1.urdf",
}
# Bodies other than quadrupeds of twelve joints, each with its legs, its contact and its gait.
REFERENCE_BODIES = {
    "g1": ("robots/g1_urdf/g1_29dof_rev_1_0.urdf", 2, "sole", "walk"),
    "t1": ("robots/t1_urdf/T1_serial.urdf", 2, "sole", "walk"),
    "t1 legs": ("robots/t1_urdf/T1_locomotion.urdf", 2, "sole", "walk"),
    "tron1": ("robots/tron1_points_urdf/robot.urdf", 2, "ball", "walk"),
    "kraby": ("robots/kraby_urdf/hexapod.urdf", 6, "ball", "tripod"),
    "b2w": ("robots/b2w_urdf/b2w_description.urdf", 4, "wheel", None),
}
EXAMPLE_BODIES = {
    "solo8": ("solo_description/robots/solo.urdf", 4, "ball", "trot"),
    "talos": ("talos_data/robots/talos_reduced.urdf", 2, "sole", "walk"),
    "bolt": ("bolt_description/robots/bolt.urdf", 2, "ball", "walk"),
    "b1 with an arm": ("b1_description/urdf/b1-z1.urdf", 4, "ball", "trot"),
}


def example_robots():
    """Return the folder of robots in the package example-robot-data."""
    package = distribution("example-robot-data")
    return Path(package.locate_file("cmeel.prefix/share/example-robot-data/robots"))


def copies_of(path):
    """Return copies of a URDF by name: disguised, turned, and scaled to 1 and to 100 kg."""
    mass = load_robot(path).mass
    return {
        "disguised": Copy(path).disguised(),
        "with y up": Copy(path, seed=1).disguised().facing(np.pi / 2, 0, np.pi / 2),
        "at 1 kg": Copy(path).scaled(1 / mass),
        "at 100 kg": Copy(path).scaled(100 / mass),
    }
