#pragma once

#include <optional>
#include <string>

template <class T>
struct Result {
    std::optional<T> value;
    std::string error;
};
