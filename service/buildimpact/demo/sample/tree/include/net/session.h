#pragma once

#include <deque>

#include "core/result.h"
#include "net/packet.h"

struct Session {
    std::deque<Packet> queue;
    Result<Packet> receive();
};
