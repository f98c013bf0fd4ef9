#pragma once

#include <cstdint>

using Id = std::uint32_t;
using Seconds = double;
