// What benchmark cases share, and each family's list of them.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "tilework/core.hpp"

namespace tilework::bench {

/// Registers `name`/<device>/`contender`. An Error from `body`, which is how it reports a wrong
/// result, fails the case and the program.
void add_case(const std::string& name, const Device& device, const std::string& contender,
              const std::function<void(benchmark::State&)>& body);

bool any_case_failed();

/// Times `call` by the host's clock, from an idle device to an idle device.
void time_calls(benchmark::State& state, const Device& device, const std::function<void()>& call);

void add_wprojection_cases(const Device& device);

}  // namespace tilework::bench
