// What a machine lacks of NVIDIA's libraries, which are loaded only when they are first needed.
#pragma once

#include <string>
#include <vector>

namespace tilework {

/// Returns a sentence for each library that some work on a GPU needs, and that cannot be found.
std::vector<std::string> missing_gpu_libraries();

}  // namespace tilework
