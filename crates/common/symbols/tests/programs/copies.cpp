#include "grid.hpp"

// Taking their addresses gives copies here of what grid.cpp only inlines.
auto at = &mesh::Grid::at;
auto twice = &mesh::twice<double>;
auto local = &mesh::local;
