// Every rank runs every test with the same random numbers, and checks its own part against what one
// process gives. A test must not stop early on one rank, so none uses ASSERT.
#pragma once

#include "loops/plain.hpp"
#include "tilework/distributed.hpp"

namespace tilework::testing {

const Ranks& world();

class Choices {
 public:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }

  template <class List>
  auto among(const List& list) {
    return list[between(0, static_cast<int>(std::size(list)) - 1)];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace tilework::testing
