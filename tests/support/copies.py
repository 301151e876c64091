"""Copies of a URDF that describe the same robot in other words, or at another size."""

import random
import warnings
import xml.etree.ElementTree as ET

import numpy as np
from scipy.spatial.transform import Rotation

from robot_dynamics.loading.packages import Finder


def _numbers(element, key, default):
    return np.array(element.get(key, default).split(), dtype=float)


def _put(element, key, values):
    element.set(key, " ".join(map(repr, np.ravel(values).tolist())))


def _child(element, tag):
    found = element.find(tag)
    return ET.SubElement(element, tag) if found is None else found


def _move_origin(element, before, after):
    origin = _child(element, "origin")
    rotation = before * Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")) * after
    _put(origin, "xyz", before.apply(_numbers(origin, "xyz", "0 0 0")))
    with warnings.catch_warnings(action="ignore"):  # gimbal lock, which loses nothing here
        _put(origin, "rpy", rotation.as_euler("xyz"))


class Copy:
    """A URDF in memory. Each method changes it and returns it."""

    def __init__(self, path, seed=0):
        self.root, self.random = ET.parse(path).getroot(), random.Random(seed)
        self.links, self.joints = self.root.findall("link"), self.root.findall("joint")
        self.root[:] = self.links + self.joints
        for mesh in self.root.iter("mesh"):
            if found := Finder(path, {}).mesh(mesh.get("filename")):
                mesh.set("filename", str(found))

    def save(self, path):
        ET.ElementTree(self.root).write(path)
        return path

    def renamed(self):
        """Give meaningless names, which links and joints share."""
        for elements in (self.joints, self.links):
            numbers = self.random.sample(range(len(elements)), len(elements))
            names = {e.get("name"): f"part{n}" for e, n in zip(elements, numbers, strict=True)}
            for element in elements:
                element.set("name", names[element.get("name")])
        for joint in self.joints:
            for role in (joint.find("parent"), joint.find("child")):
                role.set("link", names[role.get("link")])
        return self

    def shuffled(self):
        self.root[:] = self.random.sample(list(self.root), len(self.root))
        return self

    def _reframed(self, turns):
        """Turn some links' frames, and everything in them back, so that nothing moves."""
        same = Rotation.identity()
        for link in self.links:
            for part in (
                part for tag in ("inertial", "visual", "collision") for part in link.findall(tag)
            ):
                _move_origin(part, turns.get(link.get("name"), same).inv(), same)
        for joint in self.joints:
            parent, child = (
                turns.get(joint.find(r).get("link"), same) for r in ("parent", "child")
            )
            _move_origin(joint, parent.inv(), child)
            axis = _child(joint, "axis")
            _put(axis, "xyz", child.inv().apply(_numbers(axis, "xyz", "1 0 0")))
        return self

    def _children(self):
        return [joint.find("child").get("link") for joint in self.joints]

    def rotated(self):
        """Give every joint a random frame."""
        draw = self.random.randrange
        return self._reframed({name: Rotation.random(rng=draw(2**30)) for name in self._children()})

    def facing(self, *rpy):
        """Turn the base link's frame, so that the file's forward and up are other axes."""
        [base] = {link.get("name") for link in self.links} - set(self._children())
        return self._reframed({base: Rotation.from_euler("xyz", rpy)})

    def flipped(self):
        """Reverse about half of the axes, with their limits."""
        for joint in self.joints:
            if joint.get("type") != "fixed" and self.random.random() < 0.5:
                axis, limit = _child(joint, "axis"), _child(joint, "limit")
                _put(axis, "xyz", -_numbers(axis, "xyz", "1 0 0"))
                lower, upper = _numbers(limit, "lower", "0"), _numbers(limit, "upper", "0")
                _put(limit, "lower", -upper)
                _put(limit, "upper", -lower)
        return self

    def scaled(self, mass, length=None):
        """Multiply masses and lengths, by default at constant density, and motors to match."""
        length = length or mass ** (1 / 3)
        torque, time = mass * length, length**0.5
        factors = {
            "origin": {"xyz": length},
            "mass": {"value": mass},
            "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), mass * length**2),
            "box": {"size": length},
            "sphere": {"radius": length},
            "cylinder": {"radius": length, "length": length},
            "mesh": {"scale": length},
            "limit": {"effort": torque, "velocity": 1 / time},
            "dynamics": {"friction": torque, "damping": torque * time},
        }
        for element in self.root.iter():
            for key, factor in factors.get(element.tag, {}).items():
                if key in element.attrib or key == "scale":
                    _put(element, key, factor * _numbers(element, key, "1 1 1"))
        return self

    def disguised(self):
        return self.renamed().shuffled().rotated().flipped()
