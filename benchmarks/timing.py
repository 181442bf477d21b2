"""Running contenders as whole processes, in turns."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = HERE / ".venv" / "bin"
LONG = 20.0

# A child's peak memory starts at the size of the process that forked it, so a small one does the forking.
STOPWATCH = """
import resource, subprocess, sys, time
resource.setrlimit(resource.RLIMIT_CPU, (900, 900))
with open("stdout", "wb") as stdout:
    started = time.time()
    subprocess.run(sys.argv[1:], stdout=stdout, check=True)  # a time-out would make it poll, 50 ms apart
print([started, time.time() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024])
"""


@dataclass
class Result:
    started: float
    seconds: float
    megabytes: float
    found: object


def script(name, *arguments):
    if name.endswith(".mjs"):
        return ["node", HERE / "contenders" / name, *arguments]
    return [BIN / "python", HERE / "contenders" / f"{name}.py", *arguments]


def measure(command, read):
    """Run it in an empty folder, which `read` is then given."""
    with tempfile.TemporaryDirectory() as work:
        figures = subprocess.check_output([sys.executable, "-c", STOPWATCH, *command], cwd=work)
        return Result(*json.loads(figures), read(Path(work)))


def whole_peak(command):
    """The MB of it and its children together, with what they share counted once. Sampling slows it: it is not timed."""
    with tempfile.TemporaryDirectory() as work, subprocess.Popen(command, cwd=work) as process:
        peak = 0
        while process.poll() is None:
            with suppress(OSError):  # one has just ended
                children = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/children")]
                family = process.pid, *" ".join(children).split()
                maps = "".join(Path(f"/proc/{each}/smaps_rollup").read_text() for each in family)
                peak = max(peak, sum(map(int, re.findall(r"\nPss: +(\d+)", maps))))
            time.sleep(0.005)
    return peak / 1024


def race(commands, read, rounds):
    """The median time and the highest peak of each. They take turns, so that a noisy spell hits all alike.

    One that takes long enough to outlast such spells is run only once.
    """
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if runs[name] and runs[name][0].seconds > LONG:
                continue
            runs[name].append(measure(command, read))
            if runs[name][-1].found != runs[name][0].found:
                sys.exit(f"{name} found different things in two rounds")
    return {
        name: Result(
            results[0].started,
            statistics.median(result.seconds for result in results),
            max(result.megabytes for result in results),
            results[0].found,
        )
        for name, results in runs.items()
    }
