#pragma once

#include <variant>

#include "core/types.h"

using Packet = std::variant<Id, Seconds>;
