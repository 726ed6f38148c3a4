"""Two ranks exchange a row 20 times. Before that, rank 1 has 25 ms more to do."""

import numpy
from mpi4py import MPI
from work import burn

world = MPI.COMM_WORLD
grid = numpy.ones((200, 200))


def chemistry():
    burn(0.025)


def halo():
    peer = 1 - world.rank
    world.Sendrecv(grid[1], peer, 0, grid[0], peer, 0)  # first
    world.Barrier()


def main():
    world.Barrier()
    for _ in range(20):
        if world.rank == 1:
            chemistry()
        halo()


main()
