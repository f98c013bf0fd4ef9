#pragma once

#include "math/matrix.h"
#include "scene/material.h"
#include "scene/mesh.h"

struct Entity {
    Matrix pose;
    Mesh mesh;
    Material material;
};
