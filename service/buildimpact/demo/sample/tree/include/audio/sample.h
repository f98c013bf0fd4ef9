#pragma once

#include <vector>

#include "core/types.h"

struct Sample {
    Seconds length;
    std::vector<float> frames;
};
