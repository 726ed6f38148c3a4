"""All ranks wait in a barrier, except rank 2, which reads from a pipe that nobody writes to."""

import os

from mpi4py import MPI


def read_settings():
    os.read(os.pipe()[0], 1)  # the odd one


MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank == 2:
    print("ready", flush=True)
    read_settings()
MPI.COMM_WORLD.Barrier()  # the others
