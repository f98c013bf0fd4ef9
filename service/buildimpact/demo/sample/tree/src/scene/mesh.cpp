#include <algorithm>

#include "scene/mesh.h"

const char* scene_mesh_name() { return "scene/mesh"; }
