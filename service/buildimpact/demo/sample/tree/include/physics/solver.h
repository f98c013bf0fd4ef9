#pragma once

#include <functional>

#include "physics/body.h"
#include "scene/world.h"

void step(World& world, Seconds time, std::function<void(Body&)> on_hit);
