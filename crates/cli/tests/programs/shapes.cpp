// Members, a template, overloads, and calls before and after main.
#include "common.h"

namespace shapes {

struct Grid {
    Grid() { keep(); }
    ~Grid() { keep(); }
    NOINLINE void fill(int /*value*/) { cells++; }
    NOINLINE void fill(double /*value*/) { cells++; }
    int cells = 0;
};

template <typename Value> NOINLINE void paint(Grid &grid, Value value) {
    grid.fill(value);
    grid.fill(value);
}

} // namespace shapes

static shapes::Grid global;

int main() {
    shapes::Grid grid;
    for (int turn = 0; turn < 3; turn++) {
        shapes::paint(grid, turn);
    }
    shapes::paint(global, 0.5);
    return 0;
}
