"""Stop a piece of work at one point after another, and see what it leaves in its folder.

The work runs in a fork, whose files are limited in size or which dies at a chosen file operation.
"""

import os
import resource
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from spatialsdr.io.staging import remove_leftovers

OPERATIONS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir"}


def contents(folder, hidden=False):
    files = {path.relative_to(folder): path for path in Path(folder).rglob("*") if path.is_file()}
    shown = {name: path for name, path in files.items() if hidden or name.parts[0][0] != "."}
    return {name.as_posix(): path.read_bytes() for name, path in shown.items()}


def in_fork(work, fault, scratch):
    """The exit status. The fork's temporary files go to `scratch`, since a kill leaves them."""
    if not (pid := os.fork()):
        try:
            tempfile.tempdir = str(scratch.absolute())
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            fault()
            status = work()
            os._exit(status if isinstance(status, int) else 0)
        except OSError:
            os._exit(1)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def full_disk(room, fatal=False):
    def fault():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return fault


def on_each_operation(react):
    sys.addaudithook(lambda event, _: event in OPERATIONS and react())


def killed_at(number):
    left = iter(range(number))
    return lambda: on_each_operation(
        lambda: next(left, None) is None and signal.raise_signal(signal.SIGKILL)
    )


def inject(work, folder, count, seed=0, read=contents):
    """Try up to `count` faults of each kind on work that changes `folder`; tally what is left."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    backup, log = folder.with_name("before"), folder.with_name("operations")
    shutil.copytree(folder, backup)
    scratch = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    old = read(folder)
    with log.open("wb", buffering=0) as stream:
        assert in_fork(work, lambda: on_each_operation(lambda: stream.write(b".")), scratch) == 0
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
        status, at_once = in_fork(work, fault, scratch), read(folder)
        if kind == "full":
            assert status == (at_once == old)
            assert not list(folder.glob(".*"))
        remove_leftovers(folder)
        left = read(folder)
        assert left == new or (left == old and status != 0), (kind, status)
        # Only a kill among the renames leaves anything to repair.
        assert left == at_once or (kind == "killed" and left == old)
        assert not list(folder.glob(".*"))
        tally[kind, "new" if left == new else "old" if left == at_once else "repaired"] += 1
    shutil.rmtree(backup)
    shutil.rmtree(scratch)
    return tally
