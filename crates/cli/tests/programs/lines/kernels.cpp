// The first two loops of kernels.c, over containers.
#include <vector>

namespace {
template <typename Real> struct Field {
    std::vector<Real> x = std::vector<Real>(1024, 1);
    std::vector<Real> y = std::vector<Real>(1024, 0);

    __attribute__((noinline)) void scale(Real factor) {
        for (Real &value : y) { // vector
            value = value * factor + 1;
        }
    }

    __attribute__((noinline)) void carry() {
        for (std::size_t i = 1; i < y.size(); i++) { // scalar
            y[i] = y[i - 1] * 0.5 + x[i];
        }
    }
};
} // namespace

int main() {
    Field<double> field;
    for (int step = 0; step < 100000; step++) { // steps
        for (int round = 1; round <= 8; round++) {
            field.scale(0.5 / round);
        }
        field.carry();
    }
    return field.y[1] < 0 ? 1 : 0;
}
