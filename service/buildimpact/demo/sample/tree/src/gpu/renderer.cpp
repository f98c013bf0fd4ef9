#include "gpu/device.h"
#include "scene/world.h"

const char* gpu_renderer_name() { return "gpu/renderer"; }
