"""Running jobs side by side: in processes on this machine, or on a Ray cluster."""

from robot_dynamics.jobs.parcel import CodeBundle as CodeBundle, opened as opened
from robot_dynamics.jobs.pool import completed_jobs as completed_jobs, workers as workers
from robot_dynamics.jobs.processes import Submit as Submit, usable_cpus as usable_cpus
