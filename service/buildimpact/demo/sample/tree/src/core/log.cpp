#include <iostream>

#include "core/log.h"

const char* core_log_name() { return "core/log"; }
