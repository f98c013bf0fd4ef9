#pragma once

#include "math/bounds.h"
#include "scene/entity.h"

struct Body {
    Entity* owner;
    Vector velocity;
};
