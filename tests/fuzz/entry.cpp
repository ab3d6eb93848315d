#include "fuzz/fuzz.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace tilework::testing;
  allowing_errors([&] { try_input({data, size}); });
  return 0;
}
