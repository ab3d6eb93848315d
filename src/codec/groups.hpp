// The entropy coder: a sequence of up to 32,768 unsigned symbols, in groups of 32. A group's bits
// of fixed length and its unary bits go to separate sections, so that every group can find its own
// by prefix sums. docs/twz-format.md has the layout.
#pragma once

#include <cstdint>

#include "codec/checksum.hpp"
#include "core/bits.hpp"
#include "core/hints.hpp"
#include "tilework/core/arithmetic.hpp"

namespace tilework::detail::codec {

inline constexpr int kGroup = 32;
inline constexpr int kMostGroups = 32 * 32;

/// So that the sum of a group fits a word.
inline constexpr Word kMostSymbol = (1U << 27) - 3;

/// A group's kind is 0 if its symbols are. From 1 to kMostSparse, it has that many ones and twos,
/// and lists them. Above that, it has a Rice code.
inline constexpr int kMostSparse = 6;
inline constexpr int kSparseBits = 6;
inline constexpr int kFirstRice = kMostSparse + 1;
inline constexpr int kMostKind = 32;

/// A GPU moves symbols in fours, which is a row of a brick.
inline constexpr int kFour = 4;

TW_FN constexpr Word to_symbol(int number) {
  return static_cast<Word>(number) << 1 ^ static_cast<Word>(number >> 31);
}

TW_FN constexpr int from_symbol(Word symbol) {
  return static_cast<int>(symbol >> 1 ^ (0U - (symbol & 1)));
}

TW_FN constexpr int words_for(int bits) { return ceil_div(bits, kWordBits); }

TW_FN constexpr int fixed_bits(int kind) {
  return kind < kFirstRice ? kind * kSparseBits : (kind - kFirstRice) * kGroup;
}

/// Writes from any bit of words that start as zero. Other writers may share the first and last.
class BitWriter {
 public:
  TW_FN BitWriter(Word* words, int bit) : next_(words + (bit >> 5)), used_(bit & 31) {}

  /// Up to 31 bits, with none set above them.
  TW_FN void put(Word bits, int count) {
    pending_ |= std::uint64_t{bits} << used_;
    used_ += count;
    if (used_ >= kWordBits) move_on();
  }

  TW_FN void put_unary(Word zeros) {
    used_ += static_cast<int>(zeros);
    TW_ROLLED
    while (used_ >= kWordBits) move_on();
    pending_ |= std::uint64_t{1} << used_++;
  }

  TW_FN void flush() const {
    const auto word = static_cast<Word>(pending_);
    if (word == 0) return;  // So nothing past the last bit is touched.
#ifdef __CUDA_ARCH__
    atomicOr(next_, word);
#else
    *next_ |= word;
#endif
  }

 private:
  TW_FN void move_on() {
    flush();
    ++next_;
    pending_ >>= kWordBits;
    used_ -= kWordBits;
  }

  Word* next_;
  std::uint64_t pending_ = 0;
  int used_;
};

/// Reads up to one word past its last bit, which a block's checksum always provides.
class BitReader {
 public:
  TW_FN BitReader(const Word* words, int bit)
      : next_(words + (bit >> 5) + 1),
        pending_(next_[-1] >> (bit & 31)),
        left_(kWordBits - (bit & 31)) {}

  /// Up to 31 bits.
  TW_FN Word take(int count) {
    if (left_ < count) {
      pending_ |= std::uint64_t{*next_++} << left_;
      left_ += kWordBits;
    }
    const Word bits = static_cast<Word>(pending_) & low_bits(count);
    pending_ >>= count;
    left_ -= count;
    return bits;
  }

 private:
  const Word* next_;
  std::uint64_t pending_;
  int left_;
};

/// Reads runs of zeros that each end in a one. The caller knows that there are enough ones.
class UnaryReader {
 public:
  TW_FN UnaryReader(const Word* words, int bit)
      : words_(words), word_(bit >> 5), ones_(words[word_] & ~low_bits(bit & 31)), bit_(bit) {}

  TW_FN Word take() {
    TW_ROLLED
    while (ones_ == 0) ones_ = words_[++word_];
    const int one = word_ * kWordBits + lowest_bit(ones_);
    const int zeros = one - bit_;
    ones_ &= ones_ - 1;
    bit_ = one + 1;
    return zeros;
  }

  TW_FN int bit() const { return bit_; }

 private:
  const Word* words_;
  int word_;
  Word ones_;
  int bit_;
};

/// How one group will be written.
struct GroupCode {
  int kind = 0;
  int unary_bits = 0;
  Word ones = 0;  // Of a sparse group, a bit for each symbol.
  Word twos = 0;
};

/// `each(visit)` calls `visit(k, symbol)` for the symbols of the group, in order.
template <class Each>
TW_FN GroupCode choose_code(const Each& each) {
  Word sum = 0;
  Word any = 0;
  each([&](int /*k*/, Word symbol) {
    sum += symbol;
    any |= symbol;
  });
  GroupCode code;
  if (sum == 0) return code;
  if (any < 4 && sum <= 2 * kMostSparse) {
    each([&](int k, Word symbol) {
      code.ones |= (symbol & 1) << k;
      code.twos |= (symbol >> 1) << k;
    });
    code.kind = count_bits(code.ones | code.twos);
    if ((code.ones & code.twos) == 0 && code.kind <= kMostSparse) return code;
  }
  // For geometric symbols, another low bit pays once the unary parts would average about two.
  const int low = min(bit_width((sum + 14) >> 6), kMostKind - kFirstRice);
  Word zeros = 0;
  each([&](int /*k*/, Word symbol) { zeros += symbol >> low; });
  return {kFirstRice + low, kGroup + static_cast<int>(zeros)};
}

template <class Each>
TW_FN void write_group(const Each& each, const GroupCode& code, BitWriter& fixed,
                       BitWriter& unary) {
  if (code.kind < kFirstRice) {
    for (Word left = code.ones | code.twos; left != 0; left &= left - 1) {
      const int k = lowest_bit(left);
      fixed.put(2 * k + (code.twos >> k & 1), kSparseBits);
    }
    return;
  }
  const int low = code.kind - kFirstRice;
  each([&](int /*k*/, Word symbol) {
    fixed.put(symbol & low_bits(low), low);
    unary.put_unary(symbol >> low);
  });
}

/// A sparse group calls `one(k, symbol)` for each symbol that is not zero. A Rice group calls
/// `four(k, symbols)` for the symbols from `k` on.
template <class One, class Four>
TW_FN void read_group(int kind, BitReader& fixed, UnaryReader& unary, const One& one,
                      const Four& four) {
  if (kind < kFirstRice) {
    TW_ROLLED
    for (int left = kind; left > 0; --left) {
      const Word entry = fixed.take(kSparseBits);
      one(static_cast<int>(entry >> 1), (entry & 1) + 1);
    }
    return;
  }
  const int low = kind - kFirstRice;
  TW_ROLLED
  for (int k = 0; k < kGroup; k += kFour) {
    Word symbols[kFour];
    TW_UNROLL
    for (Word& symbol : symbols) symbol = unary.take() << low | fixed.take(low);
    four(k, symbols);
  }
}

/// The `four` that calls `one` for each symbol.
template <class One, bool TakesZeros = false>
struct OneByOne {
  const One& one;

  TW_FN void operator()(int first, const Word (&symbols)[kFour]) const {
    TW_UNROLL
    for (int k = 0; k < kFour; ++k) {
      if (TakesZeros || symbols[k] != 0) one(first + k, symbols[k]);
    }
  }
};

/// The first two words of a sequence that is not all zeros, and where its sections start.
struct SequenceHead {
  Word sets = 0;  // A bit for each set of 32 groups that has one of a kind above 0.
  int least_kind = 0;
  int kind_bits = 0;
  int unary_words = 0;

  static constexpr int kWords = 2;

  /// Bit `kind - 1` of `kinds` says that a group is of that kind.
  TW_FN static SequenceHead of(Word sets, Word kinds, int unary_bits) {
    const int least = lowest_bit(kinds) + 1;
    return {sets, least, bit_width(bit_width(kinds) - least), words_for(unary_bits)};
  }

  TW_FN static SequenceHead read(const Word* words) {
    const auto field = [&](int shift, int bits) {
      return static_cast<int>(words[1] >> shift & low_bits(bits));
    };
    return {words[0], field(0, 8), field(8, 8), field(16, 16)};
  }

  TW_FN void write(Word* words) const {
    words[0] = sets;
    words[1] = least_kind | kind_bits << 8 | unary_words << 16;
  }

  TW_FN bool is_valid() const { return least_kind >= 1 && kind_bits <= 5; }

  TW_FN int mask_at(int set) const { return kWords + count_bits(sets & low_bits(set)); }
  TW_FN int kinds_at() const { return kWords + count_bits(sets); }
  TW_FN int unary_at(int groups) const { return kinds_at() + words_for(groups * kind_bits); }
  TW_FN int fixed_at(int groups) const { return unary_at(groups) + unary_words; }
  TW_FN int end(int groups, int fixed) const { return fixed_at(groups) + words_for(fixed); }
};

/// In place of a sequence's length: it does not fit, or it is not valid.
inline constexpr int kFailed = -1;

}  // namespace tilework::detail::codec
