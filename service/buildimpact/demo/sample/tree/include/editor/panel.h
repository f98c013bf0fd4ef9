#pragma once

#include <sstream>

#include "scene/world.h"

struct Panel {
    World* world;
    std::ostringstream text;
};
