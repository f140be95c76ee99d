"""Stop a piece of work at one point after another, and see what it leaves in its folder.

The work runs in a fork, whose files are limited in size or which dies at a chosen file operation.
"""

import os
import resource
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path
from subprocess import Popen

import numpy as np

from spatialsdr.io.staging import remove_leftovers

OPERATIONS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "subprocess.Popen"}


def contents(folder, hidden=False):
    files = {path.relative_to(folder): path for path in Path(folder).rglob("*") if path.is_file()}
    shown = {name: path for name, path in files.items() if hidden or name.parts[0][0] != "."}
    return {name.as_posix(): path.read_bytes() for name, path in shown.items()}


def in_fork(work, fault):
    """The exit status, once the fork and every process that it started have ended."""
    ended, held = os.pipe()
    if not (pid := os.fork()):
        try:
            os.setsid()
            # Every descendant inherits standard output, so the pipe closes with the last.
            os.dup2(held, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            fault()
            status = work()
            os._exit(status if isinstance(status, int) else 0)
        except OSError:
            os._exit(1)
        finally:
            os._exit(99)
    os.close(held)
    with os.fdopen(ended, "rb") as pipe:
        pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def full_disk(room, fatal=False):
    def fault():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return fault


def on_each_operation(react):
    sys.addaudithook(lambda event, _: event in OPERATIONS and react())
    # Waiting for the process that moves the files raises no audit event of its own.
    wait = Popen.communicate
    Popen.communicate = lambda *given, **named: (react(), wait(*given, **named))[1]


def killed_at(number):
    left = iter(range(number))
    return lambda: on_each_operation(
        lambda: next(left, None) is None and os.killpg(0, signal.SIGKILL)
    )


def inject(work, folder, count, seed=0, read=contents):
    """Try up to `count` faults of each kind on work that changes `folder`; tally what is left."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    backup, log = folder.with_name("before"), folder.with_name("operations")
    shutil.copytree(folder, backup)
    old = read(folder)
    with log.open("wb", buffering=0) as stream:
        assert in_fork(work, lambda: on_each_operation(lambda: stream.write(b"."))) == 0
    new, operations = read(folder), log.stat().st_size
    assert new != old
    sizes = [len(data) for data in contents(folder).values()]
    # Libraries write their last bytes as they close a file, where errors are most often lost.
    rooms = rng.choice(sizes, count) * (1 - rng.uniform(size=count) ** 3)
    steps = rng.permutation(operations)[:count]
    faults = [("full", full_disk(int(room))) for room in rooms]
    faults += [("killed writing", full_disk(int(room), fatal=True)) for room in rooms]
    faults += [("killed", killed_at(step)) for step in steps]
    tally = Counter()
    for kind, fault in faults:
        shutil.rmtree(folder)
        shutil.copytree(backup, folder)
        status, left = in_fork(work, fault), read(folder)
        assert left == new or (left == old and status != 0), (kind, status)
        if kind == "full":
            assert status == (left == old)
            assert not list(folder.glob(".*"))
        remove_leftovers(folder)
        assert read(folder) == left
        assert not list(folder.glob(".*"))
        tally[kind, "old" if left == old else "new"] += 1
    shutil.rmtree(backup)
    return tally
