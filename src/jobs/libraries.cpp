#include "tilework/jobs/libraries.hpp"

#include "core/cuda_runtime.hpp"
#include "tilework/fft.hpp"

namespace tilework {

std::vector<std::string> missing_gpu_libraries() {
  std::vector<std::string> missing{why_no_gpu_fft(), detail::cuda::why_no_nvrtc()};
  std::erase(missing, "");
  return missing;
}

}  // namespace tilework
