#include "codec/header.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tilework::detail::codec {
namespace {

static_assert(std::endian::native == std::endian::little, "streams are read as they lie");

// Like PNG's, it shows a transfer that has changed line endings or dropped high bits.
constexpr std::array<unsigned char, 8> kMagic{0x89, 'T', 'W', 'Z', '\r', '\n', 0x1a, '\n'};
constexpr int kTransposed = 1;
constexpr int kWholeNumbers = 2;

struct Stored {
  std::array<unsigned char, 8> magic;
  std::uint32_t version;
  std::uint8_t value_bytes;
  std::uint8_t rank;
  std::uint8_t flags;
  Attachment attachment;
  std::array<std::int64_t, 3> shape;
  std::array<std::int32_t, 3> block;
  std::uint32_t reserved;
  double bound;
  std::int64_t block_bytes;
  std::int64_t attachment_bytes;
  std::uint64_t attachment_checksum;
  std::uint64_t checksum;
};

constexpr int kHeaderWords = kHeaderBytes / kWordBytes;

std::uint64_t checksum_of(const Stored& stored) {
  const auto words = std::bit_cast<std::array<Word, kHeaderWords>>(stored);
  return checksum(words.data(), kHeaderWords - kChecksumWords);
}

bool is_sound(const Stored& stored) {
  const auto is_length = [](std::int64_t bytes) {
    return bytes >= 0 && bytes < std::int64_t{1} << 60 && bytes % kWordBytes == 0;
  };
  if (stored.rank < 1 || stored.rank > 3) return false;
  std::int64_t size = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis < 3 - stored.rank && stored.shape[axis] != 1) return false;
    size *= stored.block[axis];
    if (size < 1 || size > wavelet::kCubeSize) return false;
  }
  return (stored.value_bytes == 4 || stored.value_bytes == 8) &&
         stored.flags <= (kTransposed | kWholeNumbers) &&
         stored.attachment <= Attachment::segy_headers && stored.reserved == 0 &&
         stored.bound >= 0 && is_length(stored.block_bytes) && is_length(stored.attachment_bytes);
}

}  // namespace

Index<3> in_three_axes(const std::vector<std::int64_t>& index, std::int64_t leading) {
  Index<3> padded{leading, leading, leading};
  std::ranges::copy(index, &padded[3 - static_cast<int>(index.size())]);
  return padded;
}

Header Header::of(NumberType type, const std::vector<std::int64_t>& shape, bool is_transposed) {
  require(is_floating(type), "has numbers of type ", type, "; expected float32 or float64");
  require(!shape.empty() && shape.size() <= 3, "has shape ", format_shape(shape),
          "; expected one to three axes");
  Header header;
  header.type = type;
  header.rank = static_cast<int>(shape.size());
  header.is_transposed = is_transposed;
  header.shape = header.reordered(in_three_axes(shape, 1));
  header.block = block_shape_for(header.shape);
  return header;
}

Header Header::parse(std::span<const std::byte> bytes, std::int64_t length) {
  require(length > 0, "is empty; expected what tilework's compress writes");
  Stored stored{};
  stored.magic = kMagic;
  std::memcpy(&stored, bytes.data(), std::min(bytes.size(), sizeof(stored)));
  require(stored.magic == kMagic, "is not what tilework's compress writes, or is damaged");
  require(length >= kHeaderBytes, "is truncated: it ends within its header, after ", length,
          " bytes");
  require(stored.version == kFormatVersion, "has format version ", stored.version, "; expected ",
          kFormatVersion, ". It is damaged, or needs a newer tilework");
  require(stored.checksum == checksum_of(stored), "is damaged in its header");
  require(is_sound(stored), "has a header that is not valid, or needs a newer tilework");

  const Header header{stored.value_bytes == 4 ? NumberType::float32 : NumberType::float64,
                      stored.rank,
                      (stored.flags & kTransposed) != 0,
                      (stored.flags & kWholeNumbers) != 0,
                      {stored.shape[0], stored.shape[1], stored.shape[2]},
                      {stored.block[0], stored.block[1], stored.block[2]},
                      stored.bound,
                      stored.block_bytes,
                      stored.attachment,
                      stored.attachment_bytes,
                      stored.attachment_checksum};
  contiguous_strides(header.shape, stored.value_bytes);
  const std::int64_t needed = header.attachment_at() + header.attachment_bytes;
  require(length >= needed, "is truncated: it has ", length, " of its ", needed, " bytes");
  require(length == needed, "has ", length - needed, " bytes after its end; expected none");
  // So what a stream makes a reader allocate is in proportion to its length.
  require(header.block_bytes >= header.blocks().count() * (1 + kChecksumWords) * kWordBytes,
          "has a header that is not valid: its blocks do not fit");
  return header;
}

std::array<std::byte, kHeaderBytes> Header::serialise() const {
  const int flags = (is_transposed ? kTransposed : 0) | (is_whole_numbers ? kWholeNumbers : 0);
  Stored stored{kMagic,
                kFormatVersion,
                static_cast<std::uint8_t>(size_of(type)),
                static_cast<std::uint8_t>(rank),
                static_cast<std::uint8_t>(flags),
                attachment,
                {shape[0], shape[1], shape[2]},
                {block.z, block.y, block.x},
                0,
                bound,
                block_bytes,
                attachment_bytes,
                attachment_checksum,
                0};
  stored.checksum = checksum_of(stored);
  return std::bit_cast<std::array<std::byte, kHeaderBytes>>(stored);
}

CompressedInfo Header::info() const {
  return {kFormatVersion,
          type,
          own_axes(reordered(shape)),
          bound,
          attachment_at() + attachment_bytes,
          attachment == Attachment::segy_headers};
}

std::vector<std::int64_t> Header::own_axes(const Index<3>& index) const {
  std::vector<std::int64_t> own;
  for (int axis = 3 - rank; axis < 3; ++axis) own.push_back(index[axis]);
  return own;
}

void Header::require_inside(const Box<3>& box) const {
  const Index<3> own = reordered(shape);
  for (int axis = 0; axis < 3; ++axis) {
    if (0 <= box.begin[axis] && box.begin[axis] <= box.end[axis] && box.end[axis] <= own[axis]) {
      continue;
    }
    fail("box is ", format_shape(own_axes(box.begin)), " to ", format_shape(own_axes(box.end)),
         "; expected one inside the shape ", format_shape(own_axes(own)));
  }
}

std::string Header::damage_at(const Index<3>& begin) const {
  return concat("is damaged in the block at ", format_shape(own_axes(reordered(begin))),
                ", or in its entry in the index");
}

Index<3> Header::reordered(Index<3> index) const {
  if (is_transposed) std::swap(index[3 - rank], index[2]);
  return index;
}

}  // namespace tilework::detail::codec
