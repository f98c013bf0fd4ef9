#pragma once

#include <regex>
#include <string>

#include "core/result.h"
#include "math/matrix.h"

struct Shader {
    std::string text;
    std::regex uniforms;
    Matrix view;
};
