#pragma once

#include <vector>

#include "core/types.h"
#include "math/bounds.h"

struct Mesh {
    Id id;
    Bounds bounds;
    std::vector<Vector> points;
};
