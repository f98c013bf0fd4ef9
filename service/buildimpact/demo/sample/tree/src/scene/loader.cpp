#include <filesystem>

#include "core/config.h"
#include "scene/world.h"

const char* scene_loader_name() { return "scene/loader"; }
