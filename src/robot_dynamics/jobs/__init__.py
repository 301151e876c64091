"""Running jobs side by side: in processes on this machine, or on a Ray cluster."""

from robot_dynamics.jobs.parcel import Parcel as Parcel, opened as opened
from robot_dynamics.jobs.pool import as_they_end as as_they_end, workers as workers
from robot_dynamics.jobs.processes import Submit as Submit, usable_cpus as usable_cpus
