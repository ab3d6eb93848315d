// The codec as an HDF5 filter plugin. Each chunk is one stream. docs/stores.md has the parameters.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "library.hpp"
#include "tilework/codec.hpp"

namespace tilework::hdf5 {
namespace {

using detail::require;

constexpr int kFilterId = 54359;
constexpr unsigned kRelative = 1;
constexpr unsigned kWrittenOnce = 2;

// A double occupies two 32-bit parameters, with its low half first.
using Halves = std::array<unsigned, 2>;

// The filter's cd_values. The user supplies the first three, and set_local() appends the rest.
struct Parameters {
  unsigned mode;
  Halves bound;
  unsigned type;
  unsigned is_big_endian;
  Halves fill;  // Zero if the dataset has no user-defined fill value.
  std::array<unsigned, 3> shape;

  static constexpr std::size_t kGiven = 3;

  ErrorBound error_bound() const { return {std::bit_cast<double>(bound), (mode & kRelative) != 0}; }
  NumberType number_type() const { return static_cast<NumberType>(type); }

  AnyView view_of(const void* chunk) const {
    return {Device::cpu(), number_type(), chunk, {shape[0], shape[1], shape[2]}};
  }
};

constexpr std::size_t kParameters = sizeof(Parameters) / sizeof(unsigned);

void reverse_each(void* numbers, std::size_t bytes, int each) {
  auto* first = static_cast<std::byte*>(numbers);
  for (std::size_t at = 0; at < bytes; at += each) std::reverse(first + at, first + at + each);
}

// Calls `use(T{})` with each type that the filter supports.
template <class Use>
void each_type(const Use& use) {
  [&]<class... T>(T... types) {
    (use(types), ...);
  }(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{}, std::uint32_t{},
    std::int64_t{}, std::uint64_t{}, float{}, double{});
}

void describe_numbers(const Library& library, Id properties, Id type, Parameters& parameters) {
  const int kind = library.call("H5Tget_class", type);
  const auto bytes = library.call<std::ptrdiff_t>("H5Tget_size", type);
  const char* const wrong_type = "expected a dataset of float32, float64 or integers";
  require(kind == kIntegerClass || kind == kFloatClass, wrong_type);
  const bool is_signed = kind == kFloatClass || library.call("H5Tget_sign", type) != 0;
  const int order = library.call("H5Tget_order", type);
  require(library.call<std::ptrdiff_t>("H5Tget_precision", type) == 8 * bytes &&
              order <= kBigEndianOrder,
          wrong_type);
  parameters.is_big_endian = order == kBigEndianOrder ? 1 : 0;
  int has_fill = 0;
  library.call("H5Pfill_value_defined", properties, &has_fill);
  bool is_known = false;
  each_type([&]<class T>(T fill) {
    if (sizeof(T) != bytes || std::is_signed_v<T> != is_signed ||
        std::is_floating_point_v<T> != (kind == kFloatClass)) {
      return;
    }
    is_known = true;
    parameters.type = static_cast<unsigned>(detail::number_type<T>());
    if (has_fill == kUserFillValue)
      library.call("H5Pget_fill_value", properties, type, static_cast<void*>(&fill));
    if (order == kBigEndianOrder) reverse_each(&fill, sizeof(T), sizeof(T));
    // An integer fill value too large for a double makes its chunk lossless, so it is not recorded.
    const auto as_double = static_cast<double>(fill);
    const bool is_recorded =
        std::is_floating_point_v<T> ? std::isfinite(as_double) : std::fabs(as_double) < 0x1p53;
    parameters.fill = std::bit_cast<Halves>(is_recorded ? as_double : 0.);
  });
  require(is_known, wrong_type);
}

// Folds the chunk to three axes. Axes of length 1 are dropped, and all but the last two are merged.
void describe_chunk(const Library& library, Id properties, Parameters& parameters) {
  std::array<std::uint64_t, 32> lengths{};
  const int rank =
      library.call("H5Pget_chunk", properties, static_cast<int>(lengths.size()), lengths.data());
  std::array<std::uint64_t, 3> shape{1, 1, 1};
  for (int axis = 0; axis < rank; ++axis) {
    if (lengths[axis] != 1) shape = {shape[0] * shape[1], shape[2], lengths[axis]};
  }
  require(std::ranges::max(shape) >> 32 == 0,
          "a chunk is too large; expected fewer than 2^32 values");
  std::ranges::copy(shape, parameters.shape.begin());
}

void complete_parameters(const Library& library, Id properties, Id type) {
  std::array<unsigned, kParameters> numbers{};
  std::size_t count = numbers.size();
  unsigned flags = 0;
  unsigned abilities = 0;
  const int first = library.call("H5Pget_filter2", properties, 0U, &flags, &count, numbers.data(),
                                 std::size_t{0}, static_cast<char*>(nullptr), &abilities);
  require(first == kFilterId,
          "another filter, such as shuffle, comes first and would hand on bytes in place of "
          "numbers; expected this one to be the first");
  auto parameters = std::bit_cast<Parameters>(numbers);
  const double bound = parameters.error_bound().value;
  require(count >= Parameters::kGiven && parameters.mode <= (kRelative | kWrittenOnce) &&
              bound >= 0 && std::isfinite(bound),
          "expected three parameters: a mode of 0 to 3, and the halves of a bound of 0 or more");
  describe_numbers(library, properties, type, parameters);
  describe_chunk(library, properties, parameters);
  numbers = std::bit_cast<decltype(numbers)>(parameters);
  library.call("H5Pmodify_filter", properties, kFilterId, flags, numbers.size(), numbers.data());
}

// HDF5 takes ownership of a chunk's memory.
struct Chunk {
  struct Release {
    const Library* library;
    void operator()(void* memory) const { library->release(memory); }
  };

  Chunk(const Library& library, std::size_t size)
      : bytes(size), data(library.allocate(size), Release{&library}) {
    if (!data) throw std::bad_alloc();
  }

  std::size_t bytes;
  std::unique_ptr<void, Release> data;
};

Chunk encode_chunk(const Library& library, const Parameters& parameters, const void* data,
                   std::size_t bytes) {
  const int each = size_of(parameters.number_type());
  require(static_cast<std::int64_t>(bytes) == parameters.view_of(data).size() * each,
          "a chunk has ", bytes, " bytes, which its shape does not");
  // If the filter fails, HDF5 may store the chunk unfiltered, so the input must not be modified.
  std::vector<std::uint64_t> swapped(parameters.is_big_endian != 0 ? bytes / 8 + 1 : 0);
  if (!swapped.empty()) {
    std::memcpy(swapped.data(), data, bytes);
    reverse_each(swapped.data(), bytes, each);
  }
  CompressOptions options{.usage = (parameters.mode & kWrittenOnce) != 0 ? Usage::chunk_written_once
                                                                         : Usage::chunk};
  if (const auto fill = std::bit_cast<double>(parameters.fill); fill != 0) options.fill = fill;
  const auto stream = compress(parameters.view_of(swapped.empty() ? data : swapped.data()),
                               parameters.error_bound(), options);
  Chunk chunk(library, stream.size());
  std::memcpy(chunk.data.get(), stream.data(), chunk.bytes);
  return chunk;
}

Chunk decode_chunk(const Library& library, const Parameters& parameters, const void* data,
                   std::size_t bytes) {
  const View<const std::byte, 1> stream(Device::cpu(), static_cast<const std::byte*>(data),
                                        {bytes});
  const CompressedInfo info = compressed_info(stream);
  require(info.type == parameters.number_type() && std::ranges::equal(info.shape, parameters.shape),
          "a chunk holds ", info.type, " in shape ", detail::format_shape(info.shape),
          ", which is not the dataset's");
  Chunk chunk(library, info.shape[0] * info.shape[1] * info.shape[2] * size_of(info.type));
  decompress_any(stream, nullptr, parameters.view_of(chunk.data.get()));
  if (parameters.is_big_endian != 0)
    reverse_each(chunk.data.get(), chunk.bytes, size_of(info.type));
  return chunk;
}

int set_local(Id properties, Id type, Id /*space*/) {
  const Library library(__builtin_return_address(0));
  try {
    complete_parameters(library, properties, type);
    return 0;
  } catch (const std::exception& error) {
    library.report(error.what());
    return -1;
  }
}

std::size_t run_filter(unsigned flags, std::size_t count, const unsigned* numbers,
                       std::size_t bytes, std::size_t* capacity, void** buffer) {
  const Library library(__builtin_return_address(0));
  try {
    require(count == kParameters, "the dataset has ", count, " parameters; expected ", kParameters);
    Parameters parameters{};
    std::memcpy(&parameters, numbers, sizeof(parameters));
    Chunk result = ((flags & kReverseFlag) != 0 ? decode_chunk : encode_chunk)(library, parameters,
                                                                               *buffer, bytes);
    library.release(*buffer);
    *buffer = result.data.release();
    return *capacity = result.bytes;
  } catch (const std::exception& error) {
    library.report(error.what());
    return 0;
  }
}

constexpr FilterClass kFilterClass{1, kFilterId, 1, 1, "tilework", nullptr, set_local, run_filter};

}  // namespace
}  // namespace tilework::hdf5

// NOLINTBEGIN(readability-identifier-naming): HDF5 looks for these names.
extern "C" __attribute__((visibility("default"))) int H5PLget_plugin_type() { return 0; }

extern "C" __attribute__((visibility("default"))) const void* H5PLget_plugin_info() {
  return &tilework::hdf5::kFilterClass;
}
// NOLINTEND(readability-identifier-naming)
