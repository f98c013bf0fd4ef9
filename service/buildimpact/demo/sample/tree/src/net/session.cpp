#include <chrono>

#include "net/session.h"
#include "core/log.h"

const char* net_session_name() { return "net/session"; }
