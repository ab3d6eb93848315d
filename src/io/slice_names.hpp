// Finds the slices of a scan among the names in a folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilework::detail {

struct SliceNames {
  std::vector<std::string> slices;  // They are in the order of their numbers.
  std::vector<std::string> others;  // Pictures that are not named as the slices are.
  std::int64_t step = 1;            // The difference between the numbers of successive slices.
};

/// Takes the longest series of pictures whose names differ only in their numbers. Throws if one is
/// missing, or if the names do not make it clear what the scan is.
SliceNames find_slices(std::vector<std::string> names);

}  // namespace tilework::detail
