"""`robodyn sweep`."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro
from tyro.conf import arg

_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Search over robots, seeds and the settings of training or of the MPC, and rank them."""

    file: Annotated[tyro.conf.Positional[Path], arg(metavar="FILE.toml")]
    """What to try, and which test scores it."""
    ray: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run on the Ray cluster at this HOST:PORT, in place of this machine's cores."""
    threads: Annotated[int | None, arg(metavar="N")] = None
    """How many trials to run at once on this machine; by default one for each usable CPU."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """The folder for the results; by default FILE-sweep. Trials that it has are not run again."""
    json: bool = False
    """Print one JSON object and nothing else."""

    def run(self) -> int:
        """Run the command and return its exit status."""
        from robot_dynamics.cli.output import (
            console,
            print_json,
            print_line,
            print_report,
            print_table,
            print_verdict,
        )
        from robot_dynamics.sweeps import describe, run_sweep

        def show(trial: dict[str, Any], done: int, total: int) -> None:
            result = trial["error"] or f"score {trial['score']:.3f} in {trial['seconds']:.0f} s"
            line = f"{done} of {total}: {describe(trial)}: {result}"
            console(stderr=True).print(line, soft_wrap=True)

        try:
            with redirect_stdout(sys.stderr):  # Ray prints news of its workers
                ranking = run_sweep(
                    self.file, self.out, ray=self.ray, threads=self.threads, on_trial=show
                )
        except KeyboardInterrupt:
            print("Interrupted. The same command runs the trials that are left.", file=sys.stderr)
            raise
        if self.json:
            print_json({"out": str(ranking.folder)} | ranking.facts())
            return int(bool(ranking.errors))
        print_verdict(ranking.judged())
        header, rows = ranking.table()
        print_table(rows[:_SHOWN], header)
        for message, trials in ranking.errors.items():
            print_line(f"{len(trials)} broke, and will be tried next time: {message}", "bold red")
        if policy := ranking.rows[0]["policy"]:
            print_line(f"Best policy: {ranking.folder / policy}")
        print_report(ranking.folder)
        return int(bool(ranking.errors))
