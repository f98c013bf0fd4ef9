#pragma once

#include "math/vector.h"

struct Bounds {
    Vector low, high;
};
