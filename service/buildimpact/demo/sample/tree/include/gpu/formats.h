#pragma once

#include "core/types.h"

enum class Format : Id { rgba8, rgba16, depth24 };
