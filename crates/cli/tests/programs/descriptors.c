// Takes over the descriptor numbers for a file of its own, as a daemon might, and makes calls.
#include "common.h"
#include <fcntl.h>

NOINLINE void work(void) { keep(); }

int main(void) {
    closefrom(3);
    int own = open("own.txt", O_WRONLY | O_CREAT, 0600);
    CHECK(own == 3);
    // Under a limit of 1,024, Skewline needs a few numbers to open its files again and read the maps.
    for (int number = 16; number < 1024; number++) {
        CHECK(dup2(own, number) == number);
    }
    CHECK(close(own) == 0);
    for (int turn = 0; turn < 200000; turn++) {
        work();
    }
    return 0;
}
