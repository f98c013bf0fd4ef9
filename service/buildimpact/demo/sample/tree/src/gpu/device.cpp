#include "gpu/device.h"
#include "core/log.h"

const char* gpu_device_name() { return "gpu/device"; }
