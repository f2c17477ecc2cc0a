"""Runs a program on a terminal of its own."""

import fcntl
import os
import select
import struct
import subprocess
import termios
from contextlib import contextmanager

from harness import PATIENCE


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.unread = b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def read_until(self, mark):
        """What was shown before the next `mark`."""
        while mark.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        shown, self.unread = self.unread.split(mark.encode(), 1)
        return shown.decode()


@contextmanager
def on_terminal(command, rows=24, columns=200, **options):
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(["setsid", "--ctty", *command], **streams, **options) as process:
        os.close(theirs)
        try:
            yield Terminal(ours), process
        finally:
            process.kill()
            os.close(ours)
