#include "physics/body.h"
#include "core/log.h"

const char* physics_collision_name() { return "physics/collision"; }
