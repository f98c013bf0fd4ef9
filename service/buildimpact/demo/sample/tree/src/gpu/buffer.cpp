#include "gpu/buffer.h"

const char* gpu_buffer_name() { return "gpu/buffer"; }
