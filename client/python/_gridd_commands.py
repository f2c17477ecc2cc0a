"""The commands that pip installs. They stand outside the package so as to start without importing NumPy."""

import os
import signal
import sys


def become(name: str) -> None:
    program = os.path.join(os.path.dirname(__file__), "gridd", "bin", name)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


def gridd() -> None:
    become("gridd")


def gridctl() -> None:
    become("gridctl")
