#include "scene/material.h"
#include "gpu/formats.h"

const char* scene_material_name() { return "scene/material"; }
