#include <fstream>

#include "core/config.h"
#include "core/log.h"

const char* core_config_name() { return "core/config"; }
