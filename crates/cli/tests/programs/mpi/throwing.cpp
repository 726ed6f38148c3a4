// C++ whose error handler throws out of an MPI call.
#include "truth.h"

#include <stdexcept>
#include <vector>

namespace grid {
struct Halo {
    std::vector<double> out = std::vector<double>(5), in = out;

    NOINLINE void swap(int peer) {
        CHECK(MPI_Sendrecv(out.data(), 5, MPI_DOUBLE, peer, 0, in.data(), 5, MPI_DOUBLE, peer, 0,
                           WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        note_calls("MPI_Sendrecv", 1, 40);
        note_message("send", peer, 40);
    }
};
} // namespace grid

static void raise_error(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI"); }

// Nothing shows beforehand that these will fail.
static void fail_later() {
    try {
        MPI_Send(nullptr, 1, MPI_INT, 1 - rank, 7, WORLD);
    } catch (const std::runtime_error &) {
        keep();
    }
    try {
        MPI_Bcast(nullptr, 1, MPI_INT, 0, WORLD);
    } catch (const std::runtime_error &) {
        keep();
    }
}

int main(int count, char ** /*words*/) {
    start();
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    grid::Halo halo;
    halo.swap(1 - rank);
    try {
        note_calls("MPI_Sendrecv", 1, 0);
        halo.swap(ranks);
        CHECK(false);
    } catch (const std::runtime_error &) {
        halo.swap(1 - rank);
    }
    if (count > 1) {
        fail_later();
    }
    return finish();
}
