#include "editor/panel.h"

const char* editor_panel_name() { return "editor/panel"; }
