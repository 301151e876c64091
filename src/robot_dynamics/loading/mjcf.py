"""The MJCF reader. MuJoCo resolves defaults, includes and units; we read what it compiles."""

import math
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from robot_dynamics._base.files import read_text
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import Description, Link, Mimic, listing
from robot_dynamics.loading.meshes import check_mesh_size, hull_vertices
from robot_dynamics.loading.mjcf_limits import check_mjcf
from robot_dynamics.loading.mjcf_motors import actuators_of, stall_torques
from robot_dynamics.orientation import quat_to_rotmat
from robot_dynamics.robot import GRAVITY, Inertia, Joint, Look, Pose, Shape, ShapeKind

_PRIMITIVES: dict[int, tuple[ShapeKind, int]] = {  # with how many sizes each has
    int(mujoco.mjtGeom.mjGEOM_SPHERE): ("sphere", 1),
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): ("capsule", 2),
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): ("cylinder", 2),
    int(mujoco.mjtGeom.mjGEOM_BOX): ("box", 3),
    int(mujoco.mjtGeom.mjGEOM_ELLIPSOID): ("ellipsoid", 3),
}
_GROUNDS = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)
_STANDING_KEYS = ("standing", "stand", "home")


def read_mjcf(path: Path) -> Description:
    """Return the robot in an MJCF file: of the world's children, the one with most joints."""
    folders = check_mjcf(path)
    try:
        return _read(path, folders)
    except UnicodeDecodeError as error:
        raise ModelError(
            f"{path}: MuJoCo reads only UTF-8, and {error.object[:60]!r} is not. Save the file, "
            "and those that it includes, as UTF-8."
        ) from error


def _read(path: Path, folders: list[Path]) -> Description:
    repairs: list[str] = []
    try:
        spec = _parse(path)
        _drop_assets(spec, folders, repairs)
        stated = _set_inertias_aside(spec)
        model = spec.compile()
    except (ModelError, UnicodeDecodeError):
        raise
    except ValueError as error:
        message = " ".join(str(error).split())
        line = re.search(r"line:? (?:number=)?([1-9][0-9]*)", message, flags=re.IGNORECASE)
        where = f"{path}:{line[1]}" if line and "include" not in message else path
        advice = '. Write numbers apart by spaces, with "." as the decimal mark.'
        message += advice * ("bad format in attribute" in message)
        raise ModelError(f"{where}: MuJoCo cannot read this: {message}") from error
    if model.nbody == 1:
        raise ModelError(f"{path} has no <body>. Give the file that holds the robot.")
    constraints = model.neq - len(_mimics(model))
    for count, what in ((constraints, "equality constraints"), (model.ntendon, "tendons")):
        if count:
            repairs.append(f"Left out the file's {what}; every joint moves on its own.")
    if not np.allclose(model.opt.gravity, (0, 0, -GRAVITY)):
        repairs.append("Left out the file's gravity; `gravity` in a robot TOML sets it.")
    if model.jnt_stiffness.any():
        repairs.append("Left out the file's joint springs.")
    if model.dof_dampingpoly.any() or model.actuator_dampingpoly.any():
        repairs.append("Left out the file's damping terms beyond the linear one.")

    inertias = [_compiled_inertia(model, body) for body in range(model.nbody)]
    for body, matrix in stated:
        frame = Pose(inertias[body.id].com, quat_to_rotmat(model.body_iquat[body.id]))
        inertias[body.id] = Inertia(inertias[body.id].mass, matrix=matrix).placed(frame)
    links, joint_ids = _links(model, inertias, path, repairs)
    rest = {name: float(model.qpos0[model.jnt_qposadr[i]]) for name, i in joint_ids.items()}
    return Description(
        spec.modelname,
        str(path),
        links,
        repairs,
        _standing_joints(model, joint_ids),
        rest_joints={name: position for name, position in rest.items() if position},
        up=quat_to_rotmat(model.body_quat[_find_base(model)])[2],
    )


def _parse(path: Path) -> Any:
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    # MuJoCo picks its decoder by the extension, and looks for includes beside this name.
    alias = f"{path.absolute()}.xml"
    return mujoco.MjSpec.from_file(alias, {alias: read_text(path, ModelError).encode()})


def _drop_assets(spec: Any, folders: list[Path], repairs: list[str]) -> None:
    """Remove what only affects looks, and the meshes whose files are missing."""
    for geom in spec.geoms:
        if geom.material and (material := spec.material(geom.material)):
            geom.rgba = material.rgba
    for element in (*spec.geoms, *spec.sites, *spec.tendons, *spec.meshes):
        element.material = ""
    for light in spec.lights:
        light.texture = ""
    for asset in (*spec.skins, *spec.materials, *spec.textures):
        spec.delete(asset)
    missing = {}
    for mesh in (mesh for mesh in spec.meshes if mesh.file):
        name, within = (Path(x.replace("\\", "/")) for x in (mesh.file, mesh.compiler.meshdir))
        places = (folder / within / (name.name if spec.strippath else name) for folder in folders)
        if file := next(filter(os.path.isfile, places), None):  # Path.is_file may raise
            check_mesh_size(file)
        else:
            missing[mesh.name or Path(mesh.file).stem] = mesh
    if missing:
        names = [Path(mesh.file).name for mesh in missing.values()]
        repairs.append(f"Left out meshes that were not found: {listing(names)}.")
    for geom in spec.geoms:
        if geom.meshname not in missing:
            continue
        body = geom.parent
        if geom.contype or geom.conaffinity:
            repairs.append(f"Body {body.name!r} lacks its collision mesh {geom.meshname!r}.")
        weightless = geom.mass == 0 or (math.isnan(geom.mass) and geom.density == 0)
        if not (body.explicitinertial or weightless):
            repairs.append(
                f"Body {body.name!r} takes mass from the missing mesh {geom.meshname!r}, so it is "
                "too light; restore the mesh or give the body an <inertial>."
            )
        spec.delete(geom)
    for mesh in missing.values():
        spec.delete(mesh)


def _set_inertias_aside(spec: Any) -> list[tuple[Any, Any]]:
    """Swap each stated inertia for one that MuJoCo accepts, unless it is told to mend them."""
    spec.compiler.fusestatic = False
    spec.compiler.alignfree = False
    if spec.compiler.inertiafromgeom == 1 or spec.compiler.settotalmass > 0:
        return []
    is_mended = spec.compiler.boundinertia > 0 or spec.compiler.balanceinertia
    # MuJoCo refuses a moving body without mass. These bounds are too small to count as one.
    spec.compiler.boundmass = max(spec.compiler.boundmass, 1e-14)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, 2e-15)
    stated = []
    for body in spec.bodies[1:]:
        if not body.explicitinertial:
            continue
        xx, yy, zz, xy, xz, yz = body.fullinertia
        full = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        matrix = np.diag(body.inertia) if math.isnan(xx) else full
        least, middle, most = np.fmax(np.linalg.eigvalsh(matrix), spec.compiler.boundinertia)
        is_accepted = least + middle >= most or spec.compiler.balanceinertia
        if is_mended and is_accepted and (math.isnan(xx) or np.linalg.eigvalsh(matrix)[0] > 1e-12):
            continue
        stated.append((body, matrix))
        body.fullinertia, body.inertia = [math.nan, 0, 0, 0, 0, 0], [1, 1, 1]
    return stated


def _compiled_inertia(model: Any, body: int) -> Inertia:
    if model.body_mass[body] <= 1e-14:
        return Inertia()
    frame = Pose(model.body_ipos[body], quat_to_rotmat(model.body_iquat[body]))
    mass = float(model.body_mass[body])
    return Inertia(mass, matrix=np.diag(model.body_inertia[body])).placed(frame)


def _find_base(model: Any) -> int:
    """Return the root of the tree with most joints, or the heaviest if they tie."""
    roots = [body for body in range(1, model.nbody) if model.body_parentid[body] == 0]
    joints = np.bincount(model.body_rootid, weights=model.body_jntnum)
    return max(roots, key=lambda root: (joints[root], model.body_subtreemass[root]))


def _links(
    model: Any, inertias: list[Inertia], path: Path, repairs: list[str]
) -> tuple[list[Link], dict[str, int]]:
    """Return the links, and each joint's index in the model by name."""
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE)]] = 0
    mujoco.mj_kinematics(model, data)
    base = _find_base(model)
    base_T_world = Pose(data.xpos[base], data.xmat[base].reshape(3, 3)).inverse()
    links: list[Link] = []
    link_of, joint_ids = {0: -1}, {}
    torques, mimics, solid = stall_torques(model), _mimics(model), _meet_the_floor(model, base)
    masked = ((model.geom_contype | model.geom_conaffinity) > 0) & ~solid
    masked &= model.body_rootid[model.geom_bodyid] == base
    if names := [model.body(body).name for body in model.geom_bodyid[masked]]:
        repairs.append(f"Left out geoms of {listing(names)} whose contact masks miss the floor.")
    for body in np.flatnonzero(model.body_rootid == base).tolist():
        name = model.body(body).name or f"body{body}"
        pose = base_T_world @ Pose(data.xpos[body], data.xmat[body].reshape(3, 3))
        parent = link_of[model.body_parentid[body]]
        # MuJoCo allows several joints in a body, each off its origin: give each its own link.
        for joint_id in np.flatnonzero(model.jnt_bodyid == body).tolist():
            if body != base:
                joint = _joint(model, joint_id, path, float(torques[joint_id]))
                joint_ids[joint.name] = joint_id
                anchor = pose @ Pose(model.jnt_pos[joint_id])
                links.append(
                    Link(name, str(path), parent, anchor, joint, mimic=mimics.get(joint_id))
                )
                parent = len(links) - 1
            elif model.jnt_type[joint_id] != mujoco.mjtJoint.mjJNT_FREE:
                repairs.append(f"Replaced the joints that tie {name!r} to the world by a free one.")
        shapes, visuals = _shapes(model, body, solid), partial(_shapes, model, body, ~solid)
        link = Link(name, str(path), parent, pose, None, inertias[body], shapes, visuals)
        links.append(replace(link, looks=_looks(model, body)))
        link_of[body] = len(links) - 1
        for site in np.flatnonzero(model.site_bodyid == body).tolist():
            if site_name := model.site(site).name:
                place = pose @ Pose(model.site_pos[site])
                links.append(Link(site_name, str(path), link_of[body], place))
    return links, joint_ids


def _joint(model: Any, joint: int, path: Path, torque_limit: float) -> Joint:
    name, dof = _joint_name(model, joint), model.jnt_dofadr[joint]
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL:
        raise ModelError(f"{path}: joint {name!r} is a ball joint. Replace it by three hinges.")
    lower, upper = model.jnt_range[joint] if model.jnt_limited[joint] else (-math.inf, math.inf)
    actuators = actuators_of(model, joint)
    # A gear multiplies both an actuator's speed and its force, so the joint feels its square.
    reflected = model.actuator_gear[model.actuator_outadr[actuators], 0] ** 2
    return Joint(
        name,
        "slide" if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE else "hinge",
        model.jnt_axis[joint],
        lower=float(lower),
        upper=float(upper),
        torque_limit=torque_limit,
        damping=float(model.dof_damping[dof] + reflected @ model.actuator_damping[actuators]),
        friction=float(model.dof_frictionloss[dof]),
        armature=float(model.dof_armature[dof] + reflected @ model.actuator_armature[actuators]),
    )


def _joint_name(model: Any, joint: int) -> str:
    return str(model.joint(joint).name or f"joint{joint}")


def _mimics(model: Any) -> dict[int, Mimic]:
    """Return, by joint, each equality constraint that ties it to another in a fixed ratio."""
    found = {}
    for index in np.flatnonzero((model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & model.eq_active0):
        pair, (offset, ratio, *rest) = (
            [model.eq_obj1id[index], model.eq_obj2id[index]],
            model.eq_data[index, :5],
        )
        if pair[1] >= 0 and not any(rest):
            own, other = model.qpos0[model.jnt_qposadr[pair]]
            found[int(pair[0])] = Mimic(
                _joint_name(model, pair[1]), ratio, own + offset - ratio * other
            )
    return found


def _meet_the_floor(model: Any, base: int) -> Any:
    """Return which geoms collide with the file's floor, or with a usual one, or are in a pair."""
    kinds, affinities = model.geom_contype, model.geom_conaffinity
    is_ground = np.isin(model.geom_type, _GROUNDS) & ((kinds | affinities) > 0)
    kind, affinity = (
        np.bitwise_or.reduce(x[is_ground]) if is_ground.any() else 1 for x in (kinds, affinities)
    )
    meets = ((kinds & affinity) | (affinities & kind)) > 0
    if not meets[model.body_rootid[model.geom_bodyid] == base].any():  # its floor is elsewhere
        meets = (kinds | affinities) > 0
    meets[[*model.pair_geom1, *model.pair_geom2]] = True
    return meets


def _shapes(model: Any, body: int, chosen: Any) -> tuple[Shape, ...]:
    shapes = []
    for geom in np.flatnonzero((model.geom_bodyid == body) & chosen):
        pose = Pose(model.geom_pos[geom], quat_to_rotmat(model.geom_quat[geom]))
        if model.geom_type[geom] in _PRIMITIVES:
            kind, count = _PRIMITIVES[model.geom_type[geom]]
            shapes.append(Shape(kind, tuple(model.geom_size[geom, :count].tolist()), pose))
        elif model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            shapes.append(Shape("mesh", (), pose, hull_vertices(vertices)))
    return tuple(shapes)


def _looks(model: Any, body: int) -> tuple[Look, ...]:
    """Return the geoms that MuJoCo's own viewer shows, unless they are only primitives."""
    looks = []
    for geom in np.flatnonzero((model.geom_bodyid == body) & (model.geom_group < 3)):
        pose = Pose(model.geom_pos[geom], quat_to_rotmat(model.geom_quat[geom]))
        color, mesh = tuple(model.geom_rgba[geom, :3].tolist()), model.geom_dataid[geom]
        if model.geom_type[geom] in _PRIMITIVES:
            kind, count = _PRIMITIVES[model.geom_type[geom]]
            shape = Shape(kind, tuple(model.geom_size[geom, :count].tolist()))
            looks.append(Look(shape, pose, color=color))
        elif model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            looks.append(Look((vertices.copy(), faces.copy()), pose, color=color))
    return () if all(isinstance(look.geometry, Shape) for look in looks) else tuple(looks)


def _standing_joints(model: Any, joint_ids: dict[str, int]) -> dict[str, float] | None:
    for key in sorted(
        range(model.nkey), key=lambda i: model.key(i).name.lower() not in _STANDING_KEYS
    ):
        # An attached model's keys have its prefix.
        if re.split(r"[/_:.-]", model.key(key).name.lower())[-1] in _STANDING_KEYS:
            qpos = model.key_qpos[key]
            return {name: qpos[model.jnt_qposadr[joint]] for name, joint in joint_ids.items()}
    return None
