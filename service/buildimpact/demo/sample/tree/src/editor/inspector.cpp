#include <iomanip>

#include "editor/panel.h"
#include "physics/body.h"

const char* editor_inspector_name() { return "editor/inspector"; }
