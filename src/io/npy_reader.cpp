#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <utility>

#include "io/npy_header.hpp"
#include "io/staged_file.hpp"
#include "tilework/io/npy.hpp"

namespace tilework {

using namespace detail;

namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kMostHeaderBytes = 1 << 20;

template <int Bytes>
void swap_bytes(std::byte* numbers, std::int64_t count) {
  for (std::int64_t k = 0; k < count; ++k)
    std::reverse(numbers + k * Bytes, numbers + (k + 1) * Bytes);
}

// In place, and so from the back.
void widen_halves(std::byte* numbers, std::int64_t count) {
  for (std::int64_t k = count - 1; k >= 0; --k) {
    std::uint16_t half = 0;
    std::memcpy(&half, numbers + 2 * k, sizeof(half));
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const float size = exponent == 31  ? (fraction == 0 ? HUGE_VALF : NAN)
                       : exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                       : static_cast<float>(fraction + 1024) * 0x1p-25F *
                                             static_cast<float>(1U << exponent);
    const float value = half >> 15 != 0 ? -size : size;
    std::memcpy(numbers + 4 * k, &value, sizeof(value));
  }
}

}  // namespace

struct NpyReader::State {
  std::filesystem::path path;
  std::ifstream file;
  std::int64_t file_bytes = 0;
  std::int64_t data_start = 0;
  std::int64_t size = 1;
  NpyHeader header;
  std::vector<std::string> warnings;

  void open() {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    require(!error, "cannot read: ", error.message());
    require(std::filesystem::is_regular_file(status), "cannot read: it is ",
            std::filesystem::is_directory(status) ? "a folder" : "not a regular file");
    file.open(path, std::ios::binary | std::ios::ate);
    if (!file) fail("cannot read: ", std::generic_category().message(errno));
    file_bytes = file.tellg();
  }

  void read_bytes(std::int64_t offset, std::int64_t bytes, void* to) {
    file.clear();
    file.seekg(offset).read(static_cast<char*>(to), bytes);
    require(file.gcount() == bytes, "cannot read past byte ", offset + file.gcount(), " of ",
            file_bytes, file.bad() ? "" : "; the file has become shorter");
  }

  std::string header_part(std::int64_t bytes) {
    require(data_start + bytes <= file_bytes, "is truncated: it ends within its header, after ",
            file_bytes, " bytes");
    std::string text(bytes, '\0');
    read_bytes(std::exchange(data_start, data_start + bytes), bytes, text.data());
    return text;
  }

  void read_header() {
    require(file_bytes > 0, "is empty; expected an NPY file");
    const std::string magic = header_part(std::min(file_bytes, std::ssize(kMagic)));
    require(!magic.starts_with("PK"),
            "is a ZIP archive, such as an .npz; expected one array in an NPY file");
    require(kMagic.starts_with(magic), "is not an NPY file, as numpy.save writes");
    const std::string version = header_part(2);
    require(version[0] >= 1 && version[0] <= 3 && version[1] == 0, "has NPY format version ",
            version[0] & 0xff, '.', version[1] & 0xff, "; expected 1.0, 2.0 or 3.0");
    const std::string digits = header_part(version[0] == 1 ? 2 : 4);
    std::int64_t length = 0;
    for (std::size_t k = digits.size(); k-- > 0;) length = length << 8 | (digits[k] & 0xff);
    require(length <= kMostHeaderBytes, "has a header of ", length, " bytes; expected at most ",
            kMostHeaderBytes);
    header = parse_npy_header(header_part(length));
  }

  void measure() {
    std::int64_t room = std::numeric_limits<std::int64_t>::max() / size_of(header.type);
    for (const std::int64_t length : header.shape) {
      require(length <= room, "has shape ", format_shape(header.shape),
              "; expected fewer than 2^63 bytes");
      room /= std::max<std::int64_t>(length, 1);
      size *= length;
    }
    const std::int64_t needed = size * header.stored_bytes;
    const std::int64_t present = file_bytes - data_start;
    require(present >= needed, "is truncated: it has ", present, " bytes of data, and shape ",
            format_shape(header.shape), " needs ", needed);
    if (present > needed) {
      warnings.push_back(concat("the ", present - needed, " bytes after its array were not read"));
    }
  }
};

NpyReader::NpyReader(const std::filesystem::path& path) : state_(std::make_unique<State>()) {
  state_->path = path;
  for_file(state_->path, [&] {
    state_->open();
    state_->read_header();
    state_->measure();
  });
}

NpyReader::NpyReader(NpyReader&&) noexcept = default;
NpyReader& NpyReader::operator=(NpyReader&&) noexcept = default;
NpyReader::~NpyReader() = default;

NumberType NpyReader::type() const { return state_->header.type; }
const std::vector<std::int64_t>& NpyReader::shape() const { return state_->header.shape; }
std::int64_t NpyReader::size() const { return state_->size; }
bool NpyReader::fortran_order() const { return state_->header.fortran_order; }
const std::vector<std::string>& NpyReader::warnings() const { return state_->warnings; }

void NpyReader::read(std::int64_t first, std::int64_t count, void* numbers) {
  const NpyHeader& header = state_->header;
  const int stored = header.stored_bytes;
  for_file(state_->path, [&] {
    require(first >= 0 && count >= 0 && count <= size() - first, count, " numbers from number ",
            first, " were asked for; expected some of the ", size(), " that it has");
    state_->read_bytes(state_->data_start + first * stored, count * stored, numbers);
  });
  auto* bytes = static_cast<std::byte*>(numbers);
  if (header.is_swapped && stored > 1) {
    (stored == 2 ? swap_bytes<2> : stored == 4 ? swap_bytes<4> : swap_bytes<8>)(bytes, count);
  }
  if (stored < size_of(header.type)) widen_halves(bytes, count);
}

}  // namespace tilework
