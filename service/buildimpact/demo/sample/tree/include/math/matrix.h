#pragma once

#include <array>

#include "math/vector.h"

struct Matrix {
    std::array<Vector, 3> rows;
};
