// One call of each family, to make under strain and compare with the same call at ease.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/testing.hpp"

namespace tilework::testing {

struct Call {
  std::string name;
  std::function<std::vector<double>(const Device&)> run;  ///< It makes its own input.
};

const std::vector<Call>& every_call();

/// To rounding, as some sums are in no fixed order.
void expect_same(const Call& call, const std::vector<double>& found,
                 const std::vector<double>& expected);

/// Each device has a thread, which makes every call while the others do.
void expect_same_from_threads(const std::vector<Device>& devices);

}  // namespace tilework::testing
