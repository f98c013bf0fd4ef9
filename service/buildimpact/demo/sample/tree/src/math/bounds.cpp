#include <algorithm>

#include "math/bounds.h"

const char* math_bounds_name() { return "math/bounds"; }
