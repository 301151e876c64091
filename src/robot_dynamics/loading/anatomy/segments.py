"""A leg's thigh and shank: which joints are its hip and its knee, and how long it is."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from robot_dynamics._base.types import Array
from robot_dynamics.loading.fusing import Skeleton
from robot_dynamics.robot import Body, Joint, Leg

_PARALLEL = 0.9  # the cosine between two axes


def across_joint(body: Body, vector: Array) -> Array:
    """Return the part of a vector that turns with a body's joint."""
    assert body.joint is not None
    axis = body.joint.axis
    return vector - axis * (vector @ axis) if body.joint.kind == "hinge" else vector


def are_parallel(first: Joint, second: Joint) -> bool:
    """Return whether two joints' axes are about parallel, with all joints at zero."""
    return bool(abs(first.axis @ second.axis) > _PARALLEL)


def with_segments(skeleton: Skeleton, leg: Leg) -> Leg:
    """Return the leg with its hip, knee and length.

    The knee is the joint that has most of the leg on both sides of it. The shank ends at a ball's
    centre, at a wheel's hub, or at the ankle over a flat foot.
    """
    bodies, origin, contact = skeleton.bodies, skeleton.origin, leg.contact
    chain = list(leg.bodies[: -1 if contact.rolls else None])
    end = origin(contact.body) + contact.center

    def leverage(body: int) -> float:
        arms = origin(chain[0]) - origin(body), end - origin(body)
        is_slide = skeleton.joint(body).kind == "slide"
        return min(np.linalg.norm(across_joint(bodies[body], x)) for x in arms) + 1e3 * is_slide

    if not (choices := chain[1 : -1 if contact.is_flat else None]):
        return replace(leg, hip=chain[0] - 1, length=float(np.linalg.norm(end - origin(chain[0]))))
    is_short = len(chain) <= 3 and not contact.is_flat
    knee = chain[-1] if is_short else max(choices, key=leverage)
    knee = next((body for body in choices if skeleton.joint(body).role == "knee"), knee)  # stated
    place = chain.index(knee)
    bending = [body for body in chain if are_parallel(*map(skeleton.joint, (body, knee)))]
    hip = chain[place - 1] if is_short or bending[0] == knee else bending[0]
    below = [body for body in bending if body > knee]
    if contact.is_flat:
        end = origin(below.pop() if below else chain[-1])
    segments = pairwise([origin(hip), origin(knee), *map(origin, below), end])
    length = sum(np.linalg.norm(across_joint(bodies[knee], b - a)) for a, b in segments)
    return replace(leg, hip=hip - 1, knee=knee - 1, length=float(length))
