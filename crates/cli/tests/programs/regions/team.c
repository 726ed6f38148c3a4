// Regions around and inside OpenMP constructs.
#include <skewline.h>

int main(void) {
    skewline_begin("around");
#pragma omp parallel num_threads(2)
    {
        skewline_begin("share");
#pragma omp for schedule(dynamic) nowait
        for (int turn = 0; turn < 10; turn++) {
            skewline_begin("turn");
            skewline_end("turn");
        }
        skewline_end("share");
#pragma omp single
#pragma omp task
        skewline_mark("task");
    }
    skewline_end("around");
    return 0;
}
