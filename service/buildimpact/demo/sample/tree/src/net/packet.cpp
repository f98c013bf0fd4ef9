#include "net/packet.h"

const char* net_packet_name() { return "net/packet"; }
