// Collectives in every form on three ranks, each with the bytes that this rank contributes.
#include "truth.h"

static int out[64], in[64];
static MPI_Request request;
static const int counts[] = {1, 2, 3}, places[] = {0, 16, 32}, twos[] = {2, 2, 2};
static const MPI_Aint offsets[] = {0, 16, 32};

#if MPI_VERSION >= 4
#define PERSISTENT(bytes, name, ...)                                                               \
    (CALL(name, __VA_ARGS__, MPI_INFO_NULL, &request), MOVES(bytes, MPI_Start, &request),          \
     WAIT(&request), CALL(MPI_Request_free, &request))
#else
#define PERSISTENT(...) (void)0
#endif

#define EACH_FORM(bytes, blocking, immediate, ...)                                                 \
    (MOVES(bytes, blocking, __VA_ARGS__), MOVES(bytes, immediate, __VA_ARGS__, &request),          \
     WAIT(&request), PERSISTENT(bytes, blocking##_init, __VA_ARGS__))

static void with_root(void) {
    long is_root = rank == 1, own = counts[rank];
    EACH_FORM(20 * is_root, MPI_Bcast, MPI_Ibcast, out, 5, MPI_INT, 1, WORLD);
    EACH_FORM(12, MPI_Reduce, MPI_Ireduce, out, in, 3, MPI_INT, MPI_SUM, 1, WORLD);
    EACH_FORM(8, MPI_Gather, MPI_Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    EACH_FORM(4 * own, MPI_Gatherv, MPI_Igatherv, out, counts[rank], MPI_INT, in, counts, places, MPI_INT, 1, WORLD);
    MOVES(24 * is_root, MPI_Scatter, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    // Only the root's arrays and type mean anything.
    EACH_FORM(24 * is_root, MPI_Scatterv, MPI_Iscatterv, out, is_root ? counts : NULL, is_root ? places : NULL,
              is_root ? MPI_INT : MPI_DATATYPE_NULL, in, counts[rank], MPI_INT, 1, WORLD);
}

static void among_all(void) {
    const int own[] = {counts[rank], counts[rank], counts[rank]};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, own_types[] = {types[rank], types[rank], types[rank]};
    EACH_FORM(0, MPI_Barrier, MPI_Ibarrier, WORLD);
    EACH_FORM(16, MPI_Allreduce, MPI_Iallreduce, out, in, 4, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(4, MPI_Scan, MPI_Iscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(8, MPI_Exscan, MPI_Iexscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(24, MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(24, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(8, MPI_Allgather, MPI_Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EACH_FORM(4L * own[0], MPI_Allgatherv, MPI_Iallgatherv, out, own[0], MPI_INT, in, counts, places, MPI_INT, WORLD);
    EACH_FORM(24, MPI_Alltoall, MPI_Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EACH_FORM(24, MPI_Alltoallv, MPI_Ialltoallv, out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD);
    EACH_FORM(17, MPI_Alltoallw, MPI_Ialltoallw, out, counts, places, types, in, own, places, own_types, WORLD);
#if MPI_VERSION >= 4
    const MPI_Count large[] = {1, 2, 3}, large_own[] = {own[0], own[0], own[0]};
    MOVES(24, MPI_Alltoallv_c, out, large, offsets, MPI_INT, in, large_own, offsets, MPI_INT, WORLD);
    MOVES(16, MPI_Allreduce_c, out, in, 4, MPI_INT, MPI_SUM, WORLD);
#endif
}

static void in_place(void) {
    MOVES(16, MPI_Allreduce, MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, WORLD);
    MOVES(8, MPI_Allgather, MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MOVES(4L * counts[rank], MPI_Allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
    MOVES(24, MPI_Alltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MOVES(24, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, twos, places, MPI_INT, WORLD);
    MOVES(8, MPI_Gather, rank ? out : MPI_IN_PLACE, rank ? 2 : 0, MPI_INT, in, 2, MPI_INT, 0, WORLD);
}

// Each rank has two neighbours.
static void among_neighbours(MPI_Comm shape) {
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    EACH_FORM(8, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, shape);
    MOVES(8, MPI_Neighbor_allgatherv, out, 2, MPI_INT, in, twos, places, MPI_INT, shape);
    MOVES(16, MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, shape);
    MOVES(16, MPI_Neighbor_alltoallv, out, twos, places, MPI_INT, in, twos, places, MPI_INT, shape);
    MOVES(16, MPI_Neighbor_alltoallw, out, twos, offsets, types, in, twos, offsets, types, shape);
    CALL(MPI_Comm_free, &shape);
}

// The ranks at the ends of an open line have one neighbour, and one that is alone has none.
static void at_edges(void) {
    MPI_Comm line;
    const int no = 0, one = 1, before = rank > 0, after = rank < ranks - 1;
    CALL(MPI_Cart_create, WORLD, 1, &ranks, &no, 0, &line);
    MOVES(8L * (before + after), MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
    MOVES(4L * before + 8L * after, MPI_Neighbor_alltoallv, out, counts, places, MPI_INT, in, ((int[]){2, 1}),
          places, MPI_INT, line);
    CALL(MPI_Comm_free, &line);
    CALL(MPI_Cart_create, MPI_COMM_SELF, 1, &one, &no, 0, &line);
    CALL(MPI_Neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    CALL(MPI_Comm_free, &line);
}

int main(void) {
    start();
    with_root();
    among_all();
    in_place();
    at_edges();

    MPI_Comm shape;
    const int yes = 1, ends[] = {2, 4, 6}, edges[] = {1, 2, 0, 2, 0, 1}, *others = &edges[2L * rank];
    CALL(MPI_Cart_create, WORLD, 1, &ranks, &yes, 0, &shape);
    among_neighbours(shape);
    CALL(MPI_Graph_create, WORLD, 3, ends, edges, 0, &shape);
    among_neighbours(shape);
    CALL(MPI_Dist_graph_create_adjacent, WORLD, 2, others, twos, 2, others, twos, MPI_INFO_NULL, 0, &shape);
    among_neighbours(shape);
    return finish();
}
