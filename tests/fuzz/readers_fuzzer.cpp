// NPY, UVFITS, FITS models, source lists, TIFF, PNG, BMP and SEG-Y, told apart by how they start.

#include <string_view>

#include "fuzz/fuzz.hpp"
#include "io/scan_file.hpp"
#include "radio/formats/fits_model.hpp"
#include "radio/formats/source_list.hpp"
#include "tilework/jobs.hpp"

namespace tilework::testing {
namespace {

namespace fs = std::filesystem;

// A few bytes may rightly unpack to more, but that only makes each try slower.
constexpr std::int64_t kMaxPixels = 1 << 16;

void try_fits(const Device& device, const Folder& folder, const fs::path& path) {
  allowing_errors([&] { detail::read_fits_model(path); });
  VisibilityReader reader(
      path, {.field = fs::file_size(path) % 2 == 0 ? std::optional<std::string>() : "1"});
  for (VisibilityBatch batch; reader.read(batch, 100);) {
  }
  image_file(device, {.input = path, .output = folder / "out.fits", .geometry = {8, 1e-9}});
}

void try_picture(const Device& device, const fs::path& path) {
  if (detail::ScanFile(path).size() > kMaxPixels) return;
  tortuosity_file(device, {.input = path, .pore_labels = {0}, .solver = {.tolerance = 0.1}});
}

}  // namespace

void try_input(std::span<const std::byte> input) {
  const Device device = Device::cpu(1);
  const Folder folder;
  const std::string_view text(reinterpret_cast<const char*>(input.data()), input.size());
  if (text.starts_with("SIMPLE")) return try_fits(device, folder, folder.write("in", input));
  if (text.starts_with("Format") || text.starts_with('#')) {
    for (const auto& source : detail::read_source_list(folder.write("in", input)))
      source.flux_at(Stokes::i, 1e9);
    return;
  }
  for (const char* magic : {"II", "MM", "BM", "\x89PNG"}) {
    if (text.starts_with(magic)) return try_picture(device, folder.write("in", input));
  }
  const bool is_npy = text.starts_with("\x93NUMPY");
  const fs::path path = folder.write(is_npy ? "in.npy" : "in.sgy", input);
  if (is_npy) {
    allowing_errors([&] { histogram_file(device, {path}); });
    allowing_errors([&] { tortuosity_file(device, {.input = path, .pore_labels = {0}}); });
  }
  compress_file(device, {path, folder / "out.twz", relative_error(1e-3)});
  try {
    decompress_file(device, {folder / "out.twz", folder / (is_npy ? "out.npy" : "out.sgy")});
  } catch (const Error& error) {
    throw std::logic_error(error.what());  // What was written must open.
  }
}

}  // namespace tilework::testing
