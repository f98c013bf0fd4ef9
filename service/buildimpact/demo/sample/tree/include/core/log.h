#pragma once

#include <string>

#include "core/types.h"

void log(Seconds at, const std::string& message);
