#include "physics/body.h"

const char* physics_body_name() { return "physics/body"; }
