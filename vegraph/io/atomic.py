"""Writing a file so that it is either complete or as it was before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vegraph.base.errors import InputError
from vegraph.io.source import COMPRESSION


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a temporary path with the same extension, which takes the place of ``path`` on success.

    Missing folders are made. A device or a pipe is written directly.
    """
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            yield target
            return
        suffix, target = target.suffix, target.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("the file is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".vegraph-{secrets.token_hex(8)}{suffix}")
        try:
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None


def write_bytes(path: str | Path, data: bytes) -> None:
    """Write a file, compressed if its name ends in ``.gz``, ``.xz`` or ``.bz2``."""
    suffix = Path(path).suffix.lower()
    if suffix in COMPRESSION:
        # Without a time stamp, equal content gives equal files.
        data = COMPRESSION[suffix].compress(data, **({"mtime": 0} if suffix == ".gz" else {}))
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())
