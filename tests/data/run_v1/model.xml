<mujoco model="dog">
  <compiler angle="radian" inertiafromgeom="false" />
  <option timestep="0.0025" gravity="0.0 0.0 -9.8" cone="elliptic" impratio="100" />
  <default>
    <geom contype="1" conaffinity="0" friction="0.8" />
    <default class="obstacle">
      <geom contype="0" conaffinity="1" rgba="0.76 0.6 0.46 1.0" />
    </default>
  </default>
  <asset>
    <texture name="floor" type="2d" width="64" height="64" builtin="checker" rgb1="0.8 0.8 0.8" rgb2="0.7 0.7 0.7" />
    <material name="floor" texture="floor" texuniform="true" />
    <hfield name="floor" nrow="3" ncol="3" size="1.0 1.0 0.04 1.0" elevation="0.0 0.0 1.0 0.0 0.0 0.0 0.0 0.0 0.0" />
  </asset>
  <worldbody>
    <light directional="true" pos="0 0 3" />
    <geom name="floor" material="floor" contype="0" conaffinity="1" type="hfield" hfield="floor" pos="0.0 0.0 0.0" />
    <geom type="box" pos="0.8 0.0 0.1" quat="1.0 0.0 0.0 0.0" size="0.1 0.1 0.1" class="obstacle" />
    <body name="torso" pos="0.0 0.0 0.3819998253426392">
      <freejoint />
      <inertial mass="3.8" pos="0.0 0.0 0.0" quat="1.0 0.0 0.0 0.0" diaginertia="0.04116666666666665 0.09183333333333331 0.10766666666666665" />
      <geom type="box" pos="0.0 0.0 0.0" quat="1.0 0.0 0.0 0.0" size="0.25 0.15 0.1" />
      <body name="LF_hip" pos="0.25 0.15 -0.1">
        <joint name="LF_roll" type="hinge" axis="1.0 0.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-0.8 0.8" />
        <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
        <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
        <body name="LF_thigh" pos="0.0 0.0 -0.1">
          <joint name="LF_pitch" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-1.0 2.2" />
          <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
          <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
          <body name="LF_shank" pos="0.0 0.0 -0.10000000000000003">
            <joint name="LF_knee" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-2.6 0.0" />
            <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
            <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
            <geom type="sphere" pos="0.0 0.0 -0.09999999999999998" quat="1.0 0.0 0.0 0.0" size="0.02" />
            <site name="LF_foot" pos="0.0 0.0 -0.09999999999999998" />
          </body>
        </body>
      </body>
      <body name="RF_hip" pos="0.25 -0.15 -0.1">
        <joint name="RF_roll" type="hinge" axis="1.0 0.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-0.8 0.8" />
        <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
        <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
        <body name="RF_thigh" pos="0.0 0.0 -0.1">
          <joint name="RF_pitch" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-1.0 2.2" />
          <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
          <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
          <body name="RF_shank" pos="0.0 0.0 -0.10000000000000003">
            <joint name="RF_knee" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-2.6 0.0" />
            <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
            <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
            <geom type="sphere" pos="0.0 0.0 -0.09999999999999998" quat="1.0 0.0 0.0 0.0" size="0.02" />
            <site name="RF_foot" pos="0.0 0.0 -0.09999999999999998" />
          </body>
        </body>
      </body>
      <body name="LH_hip" pos="-0.25 0.15 -0.1">
        <joint name="LH_roll" type="hinge" axis="1.0 0.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-0.8 0.8" />
        <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
        <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
        <body name="LH_thigh" pos="0.0 0.0 -0.1">
          <joint name="LH_pitch" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-1.0 2.2" />
          <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
          <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
          <body name="LH_shank" pos="0.0 0.0 -0.10000000000000003">
            <joint name="LH_knee" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-2.6 0.0" />
            <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
            <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
            <geom type="sphere" pos="0.0 0.0 -0.09999999999999998" quat="1.0 0.0 0.0 0.0" size="0.02" />
            <site name="LH_foot" pos="0.0 0.0 -0.09999999999999998" />
          </body>
        </body>
      </body>
      <body name="RH_hip" pos="-0.25 -0.15 -0.1">
        <joint name="RH_roll" type="hinge" axis="1.0 0.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-0.8 0.8" />
        <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
        <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
        <body name="RH_thigh" pos="0.0 0.0 -0.1">
          <joint name="RH_pitch" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-1.0 2.2" />
          <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
          <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
          <body name="RH_shank" pos="0.0 0.0 -0.10000000000000003">
            <joint name="RH_knee" type="hinge" axis="0.0 1.0 0.0" damping="0.01" frictionloss="0.0" armature="0.01" range="-2.6 0.0" />
            <inertial mass="0.1" pos="0.0 0.0 -0.05000000000000001" quat="0.7071067811865475 0.0 -0.7071067811865475 0.0" diaginertia="7.200000000000002e-06 8.693333333333335e-05 8.693333333333335e-05" />
            <geom type="cylinder" pos="0.0 0.0 -0.05" quat="1.0 0.0 0.0 0.0" size="0.012 0.05" />
            <geom type="sphere" pos="0.0 0.0 -0.09999999999999998" quat="1.0 0.0 0.0 0.0" size="0.02" />
            <site name="RH_foot" pos="0.0 0.0 -0.09999999999999998" />
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="LF_roll" joint="LF_roll" ctrlrange="-5.0 5.0" />
    <motor name="LF_pitch" joint="LF_pitch" ctrlrange="-5.0 5.0" />
    <motor name="LF_knee" joint="LF_knee" ctrlrange="-5.0 5.0" />
    <motor name="RF_roll" joint="RF_roll" ctrlrange="-5.0 5.0" />
    <motor name="RF_pitch" joint="RF_pitch" ctrlrange="-5.0 5.0" />
    <motor name="RF_knee" joint="RF_knee" ctrlrange="-5.0 5.0" />
    <motor name="LH_roll" joint="LH_roll" ctrlrange="-5.0 5.0" />
    <motor name="LH_pitch" joint="LH_pitch" ctrlrange="-5.0 5.0" />
    <motor name="LH_knee" joint="LH_knee" ctrlrange="-5.0 5.0" />
    <motor name="RH_roll" joint="RH_roll" ctrlrange="-5.0 5.0" />
    <motor name="RH_pitch" joint="RH_pitch" ctrlrange="-5.0 5.0" />
    <motor name="RH_knee" joint="RH_knee" ctrlrange="-5.0 5.0" />
  </actuator>
  <keyframe>
    <key name="standing" qpos="0.0 0.0 0.3819998253426392 1.0 0.0 0.0 0.0 0.0 0.70757 -1.35098 0.0 0.70757 -1.35098 0.0 0.70757 -1.35098 0.0 0.70757 -1.35098" />
  </keyframe>
</mujoco>
