#include "math/matrix.h"

const char* math_matrix_name() { return "math/matrix"; }
