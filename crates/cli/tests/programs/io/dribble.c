// Spends half a second on writing one byte at a time.
#include "../common.h"

#include <fcntl.h>

NOINLINE void dribble(int file) {
    while (thread_cpu_us() < 500000) {
        for (int round = 0; round < 1000; round++) {
            CHECK(pwrite(file, "x", 1, 0) == 1);
        }
    }
}

int main(void) {
    dribble(open("drops", O_WRONLY | O_CREAT, 0600));
    return 0;
}
