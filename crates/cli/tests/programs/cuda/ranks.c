// Each rank launches in a region of its own naming, and once from inside an MPI call.
#include "../common.h"

#include "stand_in.h"

#include <mpi.h>
#include <skewline.h>

static const struct kernel sweep = {"sweep", 1000, {1, 1, 1}, {32, 1, 1}, 8, 0, 0, 0};
static const struct kernel combine = {"combine", 500, {1, 1, 1}, {32, 1, 1}, 8, 0, 0, 0};

static int drop_attribute(MPI_Comm communicator, int key, void *value, void *own) {
    CHECK(communicator != MPI_COMM_NULL && key != MPI_KEYVAL_INVALID && value == own);
    cudaLaunchKernel(&combine, 0);
    cudaDeviceSynchronize();
    return MPI_SUCCESS;
}

int main(void) {
    MPI_Comm copy;
    int key;
    MPI_Init(NULL, NULL);
    start_driver();
    skewline_begin("phase");
    cudaLaunchKernel(&sweep, 0);
    cudaDeviceSynchronize();
    skewline_end("phase");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop_attribute, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
    MPI_Finalize();
}
