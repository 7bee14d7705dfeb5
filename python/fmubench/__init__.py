"""Write tests of PX4 boards in Python. The `fmubench` program does the work, and undoes it.

with fmubench.connect("/dev/ttyACM0") as board:
    board.measure("gravity", abs(board.listen("sensor_accel")["z"]), min=9.0, max=10.6)
"""

from .board import Board, connect
from .errors import BoardError, Error, HostError, Refused, Skip, Unrestored

__all__ = ["Board", "BoardError", "Error", "HostError", "Refused", "Skip", "Unrestored", "connect"]
