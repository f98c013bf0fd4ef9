#pragma once

#include <cmath>

struct Vector {
    float x, y, z;
    float length() const { return std::sqrt(x * x + y * y + z * z); }
};
