"""Runs a job's command and its baselines alternately, and checks that their results are equal."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.inputs import INPUTS
from bench.jobs import Job

MODULES = ("peers", "frames", "latency", "page", "io_bound", "convert", "make_sales")
STAGES = ("dmdb", "assoc", "rulegen")


class JobError(Exception):
    """A command failed, or its result differs from the expected one."""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    row_count: int | None = None


@dataclass(frozen=True)
class JobResult:
    job: Job
    baseline: str
    basketry_run: Measurement
    baseline_run: Measurement
    ratio: float


def run_process(arguments: list[str]) -> tuple[Measurement, str]:
    """A child's peak memory starts at this process's, so everything heavy runs in a child."""
    start = time.perf_counter()
    with Path("stderr.log").open("w+") as log, subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log) as child:
        output = child.stdout.read().decode() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise JobError(f"{shlex.join(arguments)}\n{log.read()}")
    return Measurement(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)), output


def run_command(command: str) -> Measurement:
    """A module that prints anything reports its own time, without Python's startup. `sleep` states a budget."""
    program, *arguments = shlex.split(command)
    if program == "sleep":
        return Measurement(float(arguments[0]), 0)
    if program not in MODULES:
        return run_process([program, *arguments])[0]
    measurement, output = run_process([sys.executable, "-m", f"bench.{program}", *arguments])
    return measurement._replace(**json.loads(output.splitlines()[-1])) if output else measurement


def run_commands(commands: str) -> Measurement:
    runs = [run_command(command) for command in commands.split(" && ")]
    return Measurement(sum(run.seconds for run in runs), max(run.megabytes for run in runs), runs[-1].row_count)


def run_query(sql: str) -> str:
    return run_process([sys.executable, "-m", "bench.query", sql])[1].strip()


def prepare_inputs(commands: str, target_name: str = "") -> None:
    """Creates the inputs that `commands` name, unless they exist and are newer than the binary that writes them."""
    for name in sorted(INPUTS.keys() & set(commands.split()) - {target_name}):
        recipe, stamp = INPUTS[name], Path(f"{name}.done")
        binary_mtime = recipe.startswith(STAGES) and max(
            Path(shutil.which(stage) or stage).stat().st_mtime for stage in STAGES
        )
        if not stamp.exists() or stamp.stat().st_mtime < binary_mtime:
            prepare_inputs(recipe, name)
            run_commands(recipe)
            stamp.touch()


def remove_outputs(*stems: str) -> None:
    """Removes outputs between timings, so that no command is timed deleting them or is checked on a stale one."""
    for path in (path for stem in stems for path in Path().glob(f"{stem}.*")):
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def summarize_runs(runs: list[Measurement]) -> Measurement:
    return Measurement(median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[-1].row_count)


def measure_job(job: Job, run_count: int) -> JobResult:
    # Inputs are also named inside a shell's command, and in SQL.
    prepare_inputs(re.sub(r"['\"/]", " ", " ".join([job.command, *job.baselines.values(), job.expected])))
    rounds = []
    for _ in range(run_count):
        remove_outputs("out", "sets", "peer", "plain")
        rounds.append([run_commands(commands) for commands in (job.command, *job.baselines.values())])
    basketry_run, *baseline_runs = (summarize_runs(list(runs)) for runs in zip(*rounds, strict=True))
    baseline_run, baseline = min(zip(baseline_runs, job.baselines, strict=True))

    result, expected = run_query(job.result), run_query(job.expected) if job.expected else str(baseline_run.row_count)
    if result != expected:
        raise JobError(f"the results differ: {result} from Basketry, {expected} from {baseline}")
    work_ratio = int(run_query(job.weights[0])) / int(run_query(job.weights[1])) if job.weights else 1
    remove_outputs("out", "sets", "peer", "plain")
    return JobResult(
        job, baseline, basketry_run, baseline_run, work_ratio * baseline_run.seconds / basketry_run.seconds
    )
