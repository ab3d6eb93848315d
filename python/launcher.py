#!/usr/bin/env python3
"""Starts the `tilework` command, which lies in the package so that it finds its libraries."""

import os
import signal
import sys
from importlib.util import find_spec

# Importing the package would load NumPy, which takes longer than many commands do.
spec = find_spec("tilework")
if spec is None or spec.origin is None:
    sys.exit("tilework: error: the Python package is not installed")

# Python ignores these signals, and a program that it starts would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(spec.origin), "tilework-command"), sys.argv)
