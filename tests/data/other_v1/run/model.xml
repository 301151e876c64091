<mujoco model="made">
  <compiler angle="radian" inertiafromgeom="false" />
  <option timestep="0.0025" gravity="0.0 0.0 -9.81" cone="elliptic" impratio="100" />
  <default>
    <geom contype="1" conaffinity="0" friction="0.8" />
  </default>
  <asset>
    <texture name="floor" type="2d" width="64" height="64" builtin="checker" rgb1="0.8 0.8 0.8" rgb2="0.7 0.7 0.7" />
    <material name="floor" texture="floor" texuniform="true" />
  </asset>
  <worldbody>
    <light directional="true" pos="0 0 3" />
    <geom name="floor" material="floor" contype="0" conaffinity="1" type="plane" size="0.0 0.0 0.1" />
    <body name="trunk" pos="0.0 0.0 0.55">
      <freejoint />
      <inertial mass="6.0" pos="0.0 0.0 0.0" quat="1.0 0.0 0.0 0.0" diaginertia="0.02 0.02 0.02" />
      <body name="left0" pos="0.0 0.08 -0.1">
        <joint name="left0_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
        <inertial mass="0.3" pos="0.0 0.0 -0.1" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
        <body name="left1" pos="0.0 0.0 -0.20000000000000004">
          <joint name="left1_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
          <inertial mass="0.3" pos="0.0 0.0 -0.1" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
          <body name="left2" pos="0.0 0.0 -0.19999999999999996">
            <joint name="left2_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
            <inertial mass="0.3" pos="0.0 0.0 -0.03" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
            <geom type="box" pos="-0.03 0.0 -0.04" quat="1.0 0.0 0.0 0.0" size="0.08 0.035 0.01" />
          </body>
        </body>
      </body>
      <body name="right0" pos="0.0 -0.08 -0.1">
        <joint name="right0_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
        <inertial mass="0.3" pos="0.0 0.0 -0.1" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
        <body name="right1" pos="0.0 0.0 -0.20000000000000004">
          <joint name="right1_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
          <inertial mass="0.3" pos="0.0 0.0 -0.1" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
          <body name="right2" pos="0.0 0.0 -0.19999999999999996">
            <joint name="right2_joint" type="hinge" axis="0.0 1.0 0.0" damping="0.0" frictionloss="0.0" armature="0.0" />
            <inertial mass="0.3" pos="0.0 0.0 -0.03" quat="1.0 0.0 0.0 0.0" diaginertia="0.001 0.001 0.001" />
            <geom type="box" pos="-0.03 0.0 -0.04" quat="1.0 0.0 0.0 0.0" size="0.08 0.035 0.01" />
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="left0_joint" joint="left0_joint" />
    <motor name="left1_joint" joint="left1_joint" />
    <motor name="left2_joint" joint="left2_joint" />
    <motor name="right0_joint" joint="right0_joint" />
    <motor name="right1_joint" joint="right1_joint" />
    <motor name="right2_joint" joint="right2_joint" />
  </actuator>
  <keyframe>
    <key name="standing" qpos="0.0 0.0 0.55 1.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0" />
  </keyframe>
</mujoco>
