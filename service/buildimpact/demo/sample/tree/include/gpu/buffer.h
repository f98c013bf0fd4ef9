#pragma once

#include <vector>

#include "gpu/formats.h"

struct Buffer {
    Format format;
    std::vector<unsigned char> bytes;
};
