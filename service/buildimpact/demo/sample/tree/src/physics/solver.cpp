#include <numeric>

#include "physics/solver.h"

const char* physics_solver_name() { return "physics/solver"; }
