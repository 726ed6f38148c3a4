#include "grid.hpp"

volatile int sink;

namespace {
inline void only_inlined(const mesh::Grid *grid, unsigned long n) { sink ^= grid->size + int(n); }
inline void only_inlined(double x) { sink |= int(x); }
}

extern "C" inline void with_c_linkage(int n) { sink &= n; }

int main(int argc, char **) {
    mesh::Grid grid(argc);
    mesh::local(grid, 3);
    only_inlined(&grid, 4);
    only_inlined(argc * 1.5);
    with_c_linkage(argc);
    return grid.at(argc) + int(mesh::twice<double>(argc));
}
