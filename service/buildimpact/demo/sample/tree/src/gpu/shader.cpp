#include "gpu/shader.h"
#include "core/log.h"

const char* gpu_shader_name() { return "gpu/shader"; }
