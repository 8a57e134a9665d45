"""Folders of daily files that change at random, and a watch on which of their files are read."""

import ctypes
import gzip
import os
import struct

IN_ACCESS = 1
EVENT = struct.Struct("iIII")


class ReadWatch:
    """Asks the kernel which files of some folders any process reads."""

    def __init__(self, *folders):
        libc = ctypes.CDLL(None, use_errno=True)
        self.descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for folder in folders:
            if libc.inotify_add_watch(self.descriptor, os.fsencode(folder), IN_ACCESS) < 0:
                raise OSError(ctypes.get_errno(), "inotify")

    def finish(self):
        """Returns the names of the files that were read."""
        names = set()
        with os.fdopen(self.descriptor, "rb", buffering=0) as events:
            while batch := events.read(1 << 16):
                while batch:
                    end = EVENT.size + EVENT.unpack_from(batch)[-1]
                    names.add(os.fsdecode(batch[EVENT.size : end].rstrip(b"\0")))
                    batch = batch[end:]
        return names - {""}


class History:
    """A folder whose files are added, edited and deleted. Every third one is a gzip file."""

    def __init__(self, folder, generator, make, extension, files=4):
        self.folder = folder
        self.generator = generator
        self.make = make
        self.extension = extension
        self.unused = generator.sample(range(1000), 100)
        folder.mkdir(parents=True)
        for _ in range(files):
            self.add()

    def files(self):
        return sorted(self.folder.iterdir())

    def fill(self, path):
        text = self.make(self.generator)
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
        return {path.name}

    def add(self):
        """At any place in the list. Each change returns the names that have to be read."""
        day = self.unused.pop()
        packed = ".gz" if len(self.unused) % 3 == 0 else ""
        return self.fill(self.folder / f"{self.folder.name}-{day:03}{self.extension}{packed}")

    def edit(self):
        return self.fill(self.generator.choice(self.files()))

    def edit_unseen(self):
        """Swaps two digits, and keeps the size and the time."""
        path = self.generator.choice([path for path in self.files() if path.suffix != ".gz"])
        before = path.stat()
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b"12", b"21")))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return {path.name}

    def delete(self):
        self.generator.choice(self.files()).unlink()
        return set()

    def changes(self):
        """Yields after each of a few changes, of every kind."""
        steps = [self.add, self.add, self.edit, self.delete]
        self.generator.shuffle(steps)
        for step in [self.edit_unseen, *steps]:
            yield step()
