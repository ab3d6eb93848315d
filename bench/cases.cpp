#include "cases.hpp"

namespace tilework::bench {
namespace {

bool failed = false;

}  // namespace

void add_case(const std::string& name, const Device& device, const std::string& contender,
              const std::function<void(benchmark::State&)>& body) {
  const auto guarded = [body](benchmark::State& state) {
    try {
      body(state);
    } catch (const Error& error) {
      failed = true;
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark((name + '/' + device.kind() + '/' + contender).c_str(), guarded)
      ->Unit(benchmark::kMillisecond);
}

bool any_case_failed() { return failed; }

void time_calls(benchmark::State& state, const Device& device, const std::function<void()>& call) {
  device.synchronize();
  while (state.KeepRunning()) {
    call();
    device.synchronize();
  }
}

}  // namespace tilework::bench
