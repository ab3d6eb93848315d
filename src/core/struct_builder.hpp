// Lays values out as the members of a struct, for a kernel whose types are known only at run time.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "tilework/detail/core/arithmetic.hpp"
#include "tilework/detail/core/bytes.hpp"

namespace tilework::detail {

/// Each member goes at the next multiple of its alignment, as every supported compiler places it.
class StructBuilder {
 public:
  StructBuilder() { bytes_.reserve(1024); }

  StructBuilder& add(const Bytes& member) {
    const std::size_t offset = round_up(bytes_.size(), member.alignment);
    bytes_.resize(offset + member.size);
    if (member.size > 0) std::memcpy(bytes_.data() + offset, member.data, member.size);
    alignment_ = max(alignment_, member.alignment);
    return *this;
  }

  template <class T>
  StructBuilder& add(const T& member) {
    return add(Bytes::of(member));
  }

  /// Pads to a multiple of `alignment`, as at the start and the end of a nested struct.
  StructBuilder& align(int alignment) { return add(Bytes{nullptr, 0, alignment}); }

  /// Ends the struct. One without members takes a byte.
  Bytes finish() {
    bytes_.resize(round_up(max<std::size_t>(bytes_.size(), 1), alignment_));
    return {bytes_.data(), static_cast<int>(bytes_.size()), alignment_};
  }

 private:
  std::vector<std::byte> bytes_;
  int alignment_ = 1;
};

}  // namespace tilework::detail
