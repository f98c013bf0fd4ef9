#pragma once

#include "core/types.h"

struct Material {
    Id texture;
    float roughness;
};
