// A switch before a loop and another inside it; then a loop of the library's, inlined.
#include <algorithm>
#include <vector>

namespace {
volatile long sink;

__attribute__((noinline)) void interpret(int mode, long turns) {
    switch (mode) {
    case 0: sink = sink + 11; break;
    case 1: sink = sink * 12; break;
    case 2: sink = sink ^ 13; break;
    case 3: sink = sink - 14; break;
    case 4: sink = sink / 15; break;
    default: sink = sink << 1;
    }
    for (long turn = 0; turn < turns; turn++) { // dispatch
        switch (turn % 7) {
        case 0: sink = sink + 1; break;
        case 1: sink = sink * 3; break;
        case 2: sink = sink ^ 5; break;
        case 3: sink = sink - 7; break;
        case 4: sink = sink / 9; break;
        case 5: sink = sink | 2; break;
        default: sink = sink >> 1;
        }
    }
}

__attribute__((noinline)) void halve(std::vector<double> &all) {
    std::transform(all.begin(), all.end(), all.begin(), [](double x) { return x / 3 + 1; }); // inlined
}
} // namespace

int main(int argc, char ** /*argv*/) {
    interpret(argc, 100000000L * argc);
    std::vector<double> all(1000, 1);
    for (int round = 0; round < 200000; round++) {
        halve(all);
    }
    return all[0] < 0 ? 1 : 0;
}
