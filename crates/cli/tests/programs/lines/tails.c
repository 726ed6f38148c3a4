/* Functions that end in jumps. The work is reached through one, through two in a row, by either of
 * two ways, which nothing on the stack tells apart, and through a pointer beside a way that is not taken. */
#define OWN __attribute__((noinline))

static volatile long sink;

OWN void work(long turns) {
    for (long turn = 0; turn < turns; turn++) {
        sink = sink * 3 + 1;
    }
}

OWN void direct(long turns) { work(turns + 1); }
OWN void other(long turns) { work(turns + 2); }
OWN void twice(long turns) { direct(turns + 3); }
OWN void either(long turns) { turns % 2 ? direct(turns + 4) : other(turns + 5); }

static void (*volatile hook)(long) = work;

OWN void hooked(long turns) {
    void (*own)(long) = hook;
    own ? own(turns + 6) : other(turns + 7);
}

int main(int argc, char **argv) {
    (void)argv;
    long turns = 100000000L * argc;
    direct(turns);
    twice(turns);
    either(turns);
    hooked(turns);
    return sink == 0;
}
