"""How many threads and how much memory a job may use."""

import os
import re
from functools import cache
from pathlib import Path

from vegraph.base.errors import InputError

_SAFE_SHARE = 0.75
_SIZE = re.compile(r"(\d+\.?\d*(?:e\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)
# The limit and the usage of this process's container, under cgroup v2 and v1.
_CGROUP_MEMORY = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core that this process may use."""
    if threads is None:
        return _cores()
    if threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    return threads


def memory_limit(memory: int | float | str | None) -> int:
    """Bytes, from a number or a size such as ``4GiB``, or else a safe share of what the process can have."""
    if memory is None:
        return int(_SAFE_SHARE * _available_bytes())
    match = _SIZE.fullmatch(str(memory).strip().replace("e+", "e"))
    if not match or not 0 < float(match[1]) < 1e30:
        raise InputError(f"memory must be a positive size such as 512MiB or 4GB, not {memory!r}")
    power = " kmgt".index((match[2] or " ").lower())
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


@cache
def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup("cpu.max")
    if quota and quota[0].isdigit():
        cores = min(cores, -(-int(quota[0]) // int(quota[1])))
    return cores


def _available_bytes() -> int:
    import psutil

    room = [psutil.virtual_memory().available]
    for limit_file, stat_file, used in _CGROUP_MEMORY:
        limit, stat = _cgroup(limit_file), _cgroup(stat_file)
        if limit and limit[0].isdigit():
            room.append(int(limit[0]) - (int(stat[stat.index(used) + 1]) if used in stat else 0))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - process.memory_info().vms)
    return max(min(room), 0)


def _cgroup(name: str) -> list[str]:
    path = Path("/sys/fs/cgroup", name)
    return path.read_text().split() if os.access(path, os.R_OK) else []
