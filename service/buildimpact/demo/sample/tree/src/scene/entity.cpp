#include "scene/entity.h"

const char* scene_entity_name() { return "scene/entity"; }
