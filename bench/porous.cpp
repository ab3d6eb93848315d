// Times the tortuosity solver on the real scans under TILEWORK_DATA, including the upload of the
// mask.

#include "tilework/porous.hpp"

#include <cmath>

#include "cases.hpp"
#include "diffusion/jobs/pore_mask.hpp"
#include "support/data.hpp"

namespace tilework::bench {
namespace {

void add_scan(const Device& device, const std::string& file, double reference, int digits) {
  const std::string name = detail::concat("tortuosity/", file, "-1e-", digits);
  add_case(name, device, "tilework", [=](benchmark::State& state) {
    const Progress none;
    const detail::PoreMask mask = detail::read_pore_mask(
        {testing::data_folder() / "porous" / file, {0}}, detail::JobClock(none));
    const View<const std::uint8_t, 3> pores({}, mask.phases.data(),
                                            {mask.shape[0], mask.shape[1], mask.shape[2]});
    const auto solve = [&] {
      return tortuosity(to_device(device, pores), {.tolerance = std::pow(10.0, -digits)});
    };
    const TortuosityResult result = solve();
    const double error = std::abs(result.tortuosity / reference - 1);
    detail::require(error <= 1e-4, "the tortuosity is wrong by ", error);
    time_calls(state, device, solve);
    state.counters["iterations"] = static_cast<double>(result.iterations);
    state.counters["error"] = error;
  });
}

}  // namespace

void add_porous_cases(const Device& device) {
  if (testing::data_folder().empty()) return;
  for (const int digits : {4, 6}) {
    add_scan(device, "ketton_crop128.tif", 10.336738, digits);
    add_scan(device, "electrode.tiff", 2.07724, digits);
  }
}

}  // namespace tilework::bench
