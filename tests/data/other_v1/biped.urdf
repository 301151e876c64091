<robot name="made"><link name="trunk"><inertial><origin xyz="0 0 0"/><mass value="6"/><inertia ixx="0.02" iyy="0.02" izz="0.02"/></inertial></link>
<joint name="left0_joint" type="continuous"><parent link="trunk"/><child link="left0"/><origin xyz="0 0.08 -0.1"/><axis xyz="0 1 0"/></joint>
<link name="left0"><inertial><origin xyz="0 0 -0.1"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
<joint name="left1_joint" type="continuous"><parent link="left0"/><child link="left1"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/></joint>
<link name="left1"><inertial><origin xyz="0 0 -0.1"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
<joint name="left2_joint" type="continuous"><parent link="left1"/><child link="left2"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/></joint>
<link name="left2"><inertial><origin xyz="0 0 -0.03"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial><collision><origin xyz="-0.03 0 -0.04" rpy="0 0 0"/><geometry><box size="0.16 0.07 0.02"/></geometry></collision></link>
<joint name="right0_joint" type="continuous"><parent link="trunk"/><child link="right0"/><origin xyz="0 -0.08 -0.1"/><axis xyz="0 1 0"/></joint>
<link name="right0"><inertial><origin xyz="0 0 -0.1"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
<joint name="right1_joint" type="continuous"><parent link="right0"/><child link="right1"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/></joint>
<link name="right1"><inertial><origin xyz="0 0 -0.1"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
<joint name="right2_joint" type="continuous"><parent link="right1"/><child link="right2"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/></joint>
<link name="right2"><inertial><origin xyz="0 0 -0.03"/><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial><collision><origin xyz="-0.03 0 -0.04" rpy="0 0 0"/><geometry><box size="0.16 0.07 0.02"/></geometry></collision></link>
</robot>
