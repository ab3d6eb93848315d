#include "commands.hpp"
#include "report.hpp"
#include "tilework/fft.hpp"

namespace tilework::cli {

void run_devices(bool json) {
  const std::vector<Device> devices = Device::all();
  const Device best = Device::best();
  std::string why_no_gpu;
  try {
    if (best.is_cpu()) Device::cuda();
  } catch (const Error& error) {
    why_no_gpu = error.what();
  }
  Json list = Json::array();
  for (const Device& device : devices) {
    const std::int64_t memory = device.available_memory();
    const bool is_best = device.compatible_with(best);
    list.push_back({{"device", device.kind()},
                    {"name", device_name(device)},
                    {"description", device.description()},
                    {"available_bytes", memory},
                    {"default", is_best}});
    if (json) continue;
    print_row(device_name(device), "{}, {} available{}", device.description(),
              detail::format_bytes(static_cast<double>(memory)), is_best ? " (default)" : "");
  }
  const std::string why_no_fft = best.is_cuda() ? why_no_gpu_fft() : "";
  if (json) {
    return print_json({{"devices", list},
                       {"why_no_gpu", best.is_cpu() ? Json(why_no_gpu) : Json()},
                       {"why_no_gpu_fft", why_no_fft.empty() ? Json() : Json(why_no_fft)}});
  }
  if (!why_no_fft.empty()) print_row("missing", "{}", why_no_fft);
  if (best.is_cpu()) print_row("no GPU", "{}", why_no_gpu);
}

}  // namespace tilework::cli
