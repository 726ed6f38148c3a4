extern volatile int sink;

namespace mesh {
struct Grid {
    Grid(int n);
    int at(int i) const;
    int size;
};

inline Grid::Grid(int n) : size(n) { sink += n; }

inline int Grid::at(int i) const { return sink * i + size; }

template <class T> inline T twice(T value) { return value * sink; }

static inline void local(const Grid &grid, unsigned long n) { sink -= grid.size * n; }
}
