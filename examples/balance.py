"""Design a balancer's firmware, try it on simulated hardware, and write it as C."""

from pathlib import Path

from robot_dynamics import Velocity, load_robot, run
from robot_dynamics.balancer import Design, Firmware, Rig

design = Design(load_robot(Path(__file__).with_name("my_balancer.toml")))
rig = Rig(Firmware(design), target=Velocity(vx=0.3))
result = run(rig, rig.plant(lean=0.2), seconds=3)
print(f"It fell: {result.fell}. It stands {1000 * design.margins.delay:.0f} ms more delay.")
print(f"Its header has {len(rig.firmware.to_c().splitlines())} lines.")
