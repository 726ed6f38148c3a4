// An OpenMP program that has a tool of its own built in.
#include <omp-tools.h>
#include <stdio.h>

static int start(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    (void)lookup, (void)device, (void)data;
    return puts("the tool has started") > 0;
}

static void finish(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {start, finish, {0}};
    (void)version, (void)runtime;
    return &tool;
}

int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    return threads != 2;
}
