#pragma once

#include <mutex>

#include "audio/sample.h"
#include "math/vector.h"

struct Mixer {
    std::mutex lock;
    void play(const Sample& sample, Vector at);
};
