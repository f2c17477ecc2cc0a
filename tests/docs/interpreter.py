"""Runs a page's Python blocks, one JSON line each, in one namespace. Writes a line to a descriptor after each."""

import json
import os
import sys

names = {"__name__": "__main__"}
for line in sys.stdin:
    place, code = json.loads(line)
    exec(compile(code, place, "exec"), names)
    os.write(int(sys.argv[1]), b"\n")
