#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace tilework::testing {

/// Within a property, a number from `low` to `high`, however small the case is meant to be.
inline int any_between(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

inline void require_success(const ::testing::AssertionResult& result) {
  if (!result) RC_FAIL(result.message());
}

}  // namespace tilework::testing
