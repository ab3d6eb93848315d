// In place of segy_traces.cpp, in a build without segyio.

#include "io/segy.hpp"

namespace tilework::detail {

std::unique_ptr<SegyTraces> open_segy_traces(const std::filesystem::path& /*path*/,
                                             const SegyLayout& /*layout*/, bool /*writes*/) {
  fail("is SEG-Y, and this tilework was built without segyio. Install that (libsegyio-dev or, on ",
       "Debian 13, conda-forge's segyio), and build again with -DTILEWORK_SEGYIO=ON");
}

}  // namespace tilework::detail
