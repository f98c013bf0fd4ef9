#pragma once

#include <unordered_map>

#include "core/log.h"
#include "scene/entity.h"

struct World {
    std::unordered_map<Id, Entity> entities;
};
