#pragma once

#include <map>
#include <string>

#include "core/result.h"
#include "core/types.h"

struct Config {
    std::map<std::string, std::string> values;
    Result<Id> number(const std::string& key) const;
};
