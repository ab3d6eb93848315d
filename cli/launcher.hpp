// Running under mpirun, or without it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tilework/distributed/ranks.hpp"

namespace tilework::cli {

/// Runs a command on the ranks that a launcher started, or on this process alone. With several,
/// rank 0 prints an Error, and then this returns false on all.
bool on_every_rank(const std::vector<std::string>& arguments,
                   const std::function<void(const Ranks&)>& command);

}  // namespace tilework::cli
