// Estimates the area of the Mandelbrot set from its upper half. The program of docs/start/tutorial.md.
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 600, COLUMNS = 1200, STEPS = 2000 };

static int stays_bounded(double real, double imaginary) {
    double x = 0, y = 0;
    for (int step = 0; step < STEPS; step++) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        if (x * x + y * y > 4) {
            return 0;
        }
    }
    return 1;
}

static long count_row(int row) {
    long inside = 0;
    for (int column = 0; column < COLUMNS; column++) {
        inside += stays_bounded(-2 + 2.5 * (column + 0.5) / COLUMNS, 1.25 * (row + 0.5) / ROWS);
    }
    return inside;
}

int main(int argc, char **argv) {
    int rank, ranks;
    long inside = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int row = ROWS * rank / ranks; row < ROWS * (rank + 1) / ranks; row++) {
        inside += count_row(row);
    }
    MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("area %.4f\n", 2 * 2.5 * 1.25 * (double)inside / ROWS / COLUMNS);
    }
    return MPI_Finalize();
}
