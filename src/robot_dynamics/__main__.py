"""`python -m robot_dynamics` is the `robodyn` command."""

from robot_dynamics.cli import main

raise SystemExit(main())
