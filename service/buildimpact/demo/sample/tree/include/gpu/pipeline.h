#pragma once

#include <memory>

#include "gpu/buffer.h"
#include "gpu/shader.h"

struct Pipeline {
    std::shared_ptr<Shader> shader;
    Buffer target;
};
