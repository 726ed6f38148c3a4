// Throws through functions that become hot. Of two overloads, only one does.
#include "../common.h"

namespace grid {

NOINLINE void rare() { keep(); }

NOINLINE void descend(int depth) {
    if (depth == 1) {
        throw 1;
    }
    descend(depth - 1);
    keep();
}

NOINLINE void descend(const char *) { keep(); }

NOINLINE void attempts() {
    for (int turn = 0; turn < 300; turn++) {
        try {
            descend(17);
        } catch (int) {
            rare();
        }
    }
}

} // namespace grid

int main() {
    grid::attempts();
    grid::descend("once");
}
