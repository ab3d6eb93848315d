// One thread writes or reads a whole sequence.
#pragma once

#include <algorithm>
#include <array>

#include "codec/groups.hpp"

namespace tilework::detail::codec {

struct Symbols {
  Word of[kGroup];

  template <class Visit>
  void operator()(const Visit& visit) const {
    TW_ROLLED  // Unrolled first, it would not be vectorised.
        for (int k = 0; k < kGroup; ++k) visit(k, of[k]);
  }
};

class SequenceWriter {
 public:
  /// Where to put the symbols of the next group, before keep().
  Word* next() { return symbols_[count_].of; }

  /// Groups are kept in rising order. Those left out are zeros.
  void keep(int group) {
    const GroupCode code = codes_[count_] = choose_code(symbols_[count_]);
    if (code.kind == 0) return;
    ++count_;
    masks_[group / 32] |= 1U << group % 32;
    sets_ |= 1U << group / 32;
    kinds_ |= 1U << (code.kind - 1);
    fixed_ += fixed_bits(code.kind);
    unary_ += code.unary_bits;
  }

  /// Returns the words written, or kFailed. Either way the next sequence can then begin.
  int finish(Word* words, int room) {
    const int length = write(words, room);
    masks_ = {};
    sets_ = kinds_ = 0;
    count_ = fixed_ = unary_ = 0;
    return length;
  }

 private:
  int write(Word* words, int room) const {
    if (room < 1) return kFailed;
    words[0] = 0;
    if (sets_ == 0) return 1;
    const auto head = SequenceHead::of(sets_, kinds_, unary_);
    const int length = head.end(count_, fixed_);
    if (length > room) return kFailed;
    std::fill_n(words, length, 0);
    head.write(words);
    std::ranges::copy_if(masks_, words + SequenceHead::kWords, [](Word mask) { return mask != 0; });
    BitWriter kinds(words + head.kinds_at(), 0);
    BitWriter fixed(words + head.fixed_at(count_), 0);
    BitWriter unary(words + head.unary_at(count_), 0);
    for (int k = 0; k < count_; ++k) {
      kinds.put(codes_[k].kind - head.least_kind, head.kind_bits);
      write_group(symbols_[k], codes_[k], fixed, unary);
    }
    kinds.flush();
    fixed.flush();
    unary.flush();
    return length;
  }

  alignas(64) Symbols symbols_[kMostGroups];
  std::array<GroupCode, kMostGroups> codes_;
  std::array<Word, 32> masks_{};
  Word sets_ = 0;
  Word kinds_ = 0;
  int count_ = 0;
  int fixed_ = 0;
  int unary_ = 0;
};

/// Calls `use(group, k, symbol)` for each symbol that is not zero, and perhaps for zeros too if
/// that does no harm. Returns the words read, or kFailed.
template <bool TakesZeros, class Use>
int read_sequence(const Word* words, int length, const Use& use) {
  if (length < 1) return kFailed;
  if (words[0] == 0) return 1;
  const auto head = SequenceHead::read(words);
  if (!head.is_valid() || head.kinds_at() > length) return kFailed;
  int groups = 0;
  for (int at = SequenceHead::kWords; at < head.kinds_at(); ++at) groups += count_bits(words[at]);
  if (head.fixed_at(groups) > length) return kFailed;

  int fixed_length = 0;
  int ones = 0;
  BitReader kinds(words + head.kinds_at(), 0);
  for (int k = 0; k < groups; ++k) {
    const int kind = head.least_kind + static_cast<int>(kinds.take(head.kind_bits));
    if (kind > kMostKind) return kFailed;
    fixed_length += fixed_bits(kind);
    ones += kind >= kFirstRice ? kGroup : 0;
  }
  const int end = head.end(groups, fixed_length);
  if (end > length) return kFailed;
  for (int k = 0; k < head.unary_words; ++k) ones -= count_bits(words[head.unary_at(groups) + k]);
  if (ones != 0) return kFailed;

  kinds = BitReader(words + head.kinds_at(), 0);
  BitReader fixed(words + head.fixed_at(groups), 0);
  UnaryReader unary(words + head.unary_at(groups), 0);
  for (Word sets = head.sets; sets != 0; sets &= sets - 1) {
    const int set = lowest_bit(sets);
    for (Word mask = words[head.mask_at(set)]; mask != 0; mask &= mask - 1) {
      const int group = set * 32 + lowest_bit(mask);
      const int kind = head.least_kind + static_cast<int>(kinds.take(head.kind_bits));
      const auto one = [&](int k, Word symbol) { use(group, k, symbol); };
      read_group(kind, fixed, unary, one, OneByOne<decltype(one), TakesZeros>{one});
    }
  }
  return end;
}

}  // namespace tilework::detail::codec
