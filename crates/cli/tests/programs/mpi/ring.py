"""`ring.c` with mpi4py. Rank 0 prints what mpi4py makes of the library."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
for _ in range(3):
    sent, received = array("i", [world.rank] * 10), array("i", [-1] * 10)
    request = world.Irecv(received, MPI.ANY_SOURCE, 7)
    world.Send(sent, (world.rank + 1) % world.size, 7)
    request.Wait()
    assert received[0] == (world.rank - 1) % world.size
total = array("i", [1])
world.Allreduce(MPI.IN_PLACE, total)
assert total[0] == world.size
world.Barrier()

try:
    MPI.COMM_SELF.Barrier_init().Free()
    answer = "has"
except NotImplementedError:
    answer = "lacks"
if world.rank == 0:
    print(MPI.get_vendor()[0], answer, "persistent collectives")
