// Other people's data, which is not in the repository.
#pragma once

#include <cstdlib>
#include <filesystem>

namespace tilework::testing {

/// Empty if TILEWORK_DATA is not set. The test should then be skipped.
inline std::filesystem::path data_folder() {
  const char* folder = std::getenv("TILEWORK_DATA");
  return folder == nullptr ? "" : folder;
}

}  // namespace tilework::testing
