#include "scene/world.h"

const char* scene_world_name() { return "scene/world"; }
