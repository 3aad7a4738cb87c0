"""Time Basketry beside the fastest other tools. Fails if a command fails or the results differ."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench import chart, table
from bench.jobs import JOBS
from bench.runner import JobError, measure_job

ROOT = Path(__file__).resolve().parent.parent
TEMP_DIRECTORY = Path("/dev/shm") if Path("/dev/shm").is_dir() else Path(tempfile.gettempdir())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="just bench", description=__doc__)
    parser.add_argument(
        "filters", nargs="*", metavar="FILTER", help="run only the jobs whose name contains one of these"
    )
    parser.add_argument("--list", action="store_true", help="print each job's commands and stop")
    parser.add_argument("--runs", type=int, default=3, help="alternating runs of each tool (default: 3)")
    parser.add_argument("--write", action="store_true", help="merge the rows into bench/results.md and the docs")
    parser.add_argument(
        "--directory",
        "--folder",
        metavar="DIR",
        type=Path,
        default=TEMP_DIRECTORY / "basketry-bench",
        help="keeps the inputs between runs",
    )
    return parser.parse_args()


def enter_work_directory(directory: Path) -> None:
    """Changes to `directory`, where all commands run."""
    datasets = os.environ.get("BASKETRY_DATASETS") or sys.exit("Set BASKETRY_DATASETS: see docs/performance.md.")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "datasets").unlink(missing_ok=True)
    (directory / "datasets").symlink_to(Path(datasets).resolve())
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    os.chdir(directory)


def main() -> None:
    args = parse_arguments()
    jobs = [job for job in JOBS if any(part in job.name for part in args.filters or [""])]
    if not jobs:
        sys.exit(f"No job name contains any of {args.filters}: see `just bench --list`.")
    if args.list:
        for job in jobs:
            print(job.name, job.command, *job.baselines.values(), sep="\n    ")
        return

    enter_work_directory(args.directory)
    rows, failed = [], []
    for job in jobs:
        print(job.name, end=" ", file=sys.stderr, flush=True)
        try:
            rows.append(table.build_row(measure_job(job, args.runs)))
            print(rows[-1].ratio, file=sys.stderr)
        except JobError as error:
            failed.append(job.name)
            print(f"failed: {error}", file=sys.stderr)
        # After each job, so that an interrupted run keeps what it has measured.
        if args.write:
            merged = table.merge_rows(ROOT / "bench/results.md", rows)
            table.write_summary(ROOT / "docs/performance.md", merged)
            (ROOT / "docs/speed.svg").write_text(chart.render_chart(merged), encoding="utf-8")
    print(table.render_table(rows), end="")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
