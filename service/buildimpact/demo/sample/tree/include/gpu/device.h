#pragma once

#include <future>

#include "core/config.h"
#include "gpu/pipeline.h"

struct Device {
    Config config;
    std::future<Buffer> draw(const Pipeline& pipeline);
};
