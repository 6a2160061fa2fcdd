"""Standing between a command and the disk, to stop it at each of its writes in turn."""

import builtins
import errno
import io
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

_FREES_SPACE = ("unlink", "rmdir")


class Disk:
    """Lists each operation that changes something below `root`, and calls `before` ahead of it."""

    def __init__(self, root):
        self.root, self.operations, self.unsynced = root, [], set()
        self._opened, self._busy = {}, False

    def before(self, kind):
        pass

    def opened(self, file):
        pass

    @contextmanager
    def watching(self):
        with pytest.MonkeyPatch.context() as patch:
            for kind in ("mkdir", "rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, kind, self._by_path(kind, getattr(os, kind)))
            patch.setattr(os, "open", self._descriptor(os.open))
            patch.setattr(os, "fsync", self._sync(os.fsync))
            opening = self._file(builtins.open)
            patch.setattr(io, "open", opening)
            patch.setattr(builtins, "open", opening)
            yield self

    def _path(self, path, dir_fd=None):
        if isinstance(path, int):
            return Path()
        return self._opened.get(dir_fd, Path.cwd()) / os.fsdecode(path)

    def _reach(self, kind, path):
        if self._busy or not path.is_relative_to(self.root):
            return False
        self._busy = True
        try:
            self.operations.append((kind, path))
            self.before(kind)
        finally:
            self._busy = False
        return True

    def _by_path(self, kind, real):
        def call(*arguments, **named):
            path = self._path(arguments[kind in ("rename", "replace")], named.get("dir_fd"))
            if not (kind == "mkdir" and path.exists()) and (kind != "unlink" or path.exists()):
                self._reach(kind, path)
            return real(*arguments, **named)

        return call

    def _descriptor(self, real):
        def call(name, flags, *arguments, **named):
            path = self._path(name, named.get("dir_fd"))
            if flags & os.O_CREAT and not path.exists():
                self._reach("create", path)
            descriptor = real(name, flags, *arguments, **named)
            self._opened[descriptor] = path
            return descriptor

        return call

    def _file(self, real):
        def call(name, mode="r", *arguments, **named):
            writes = mode[0] in "wax" and self._reach("write", self._path(name))
            file = real(name, mode, *arguments, **named)
            self._opened[file.fileno()] = self._path(name)
            if writes:
                self.unsynced.add(os.fstat(file.fileno()).st_ino)
                self.opened(file)
            return file

        return call

    def _sync(self, real):
        def call(descriptor):
            # The disk is only pretended to fail, so nothing need wait for the real one.
            self._reach("sync", self._opened[descriptor])
            self.unsynced.discard(os.fstat(descriptor).st_ino)

        return call


class KilledDisk(Disk):
    """Copies what a kill would leave at each point, so that one run serves for all of them.

    Each file that was not yet synced loses its second half, as in a power cut.
    """

    def __init__(self, root, copies):
        super().__init__(root)
        self.copies, self.states = copies, []

    def before(self, kind):
        state = self.copies / str(len(self.operations))
        if self.root.exists():
            shutil.copytree(self.root, state, copy_function=self._copy)
        self.states.append(state)

    def _copy(self, source, target):
        content = Path(source).read_bytes()
        torn = Path(source).stat().st_ino in self.unsynced
        Path(target).write_bytes(content[: len(content) // 2] if torn else content)


class FullDisk(Disk):
    """From operation number `point` on, only removals work. Files open, and writing them fails."""

    def __init__(self, root, point):
        super().__init__(root)
        self.point = point

    @property
    def full(self):
        return len(self.operations) >= self.point

    def before(self, kind):
        if self.full and kind not in (*_FREES_SPACE, "write"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def opened(self, file):
        if self.full:
            device = os.open("/dev/full", os.O_WRONLY)
            os.dup2(device, file.fileno())
            os.close(device)
