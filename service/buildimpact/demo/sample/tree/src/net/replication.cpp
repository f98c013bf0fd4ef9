#include "net/session.h"
#include "scene/world.h"

const char* net_replication_name() { return "net/replication"; }
