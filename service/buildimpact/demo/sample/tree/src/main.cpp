#include "audio/mixer.h"
#include "editor/panel.h"
#include "gpu/device.h"
#include "net/session.h"
#include "physics/solver.h"

int main() { return 0; }
