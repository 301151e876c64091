"""What every package needs: types, files, archives, settings, and running users' code."""

from time import time

IMPORTED_AT = time()  # source that changes later may not be what this process runs
