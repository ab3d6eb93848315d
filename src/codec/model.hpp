// What a coded block says about its values, and the arithmetic that gives them back. Every device
// rounds it alike, which is why corrections that one finds hold on all.
#pragma once

#include <cmath>
#include <cstdint>

#include "codec/groups.hpp"

namespace tilework::detail::codec {

enum class Coder : Word { raw, flat, rice };

template <class T>
inline constexpr int kValueWords = sizeof(T) / kWordBytes;

/// A stream is aligned only to words.
template <class T>
TW_FN T read_value(const Word* words, int number = 0) {
  Word parts[kValueWords<T>];
  for (int k = 0; k < kValueWords<T>; ++k) parts[k] = words[number * kValueWords<T> + k];
  T value = 0;
  memcpy(&value, parts, sizeof(T));
  return value;
}

template <class T>
TW_FN void write_value(T value, Word* words, int number = 0) {
  Word parts[kValueWords<T>];
  memcpy(parts, &value, sizeof(T));
  for (int k = 0; k < kValueWords<T>; ++k) words[number * kValueWords<T> + k] = parts[k];
}

/// Exceptions are values that are stored as they are: 16 bits for each position, then the values.
TW_FN constexpr int position_words(int exceptions) { return ceil_div(exceptions, 2); }

template <class T>
TW_FN constexpr int exception_words(int exceptions) {
  return position_words(exceptions) + exceptions * kValueWords<T>;
}

TW_FN inline int read_position(const Word* positions, int number) {
  return static_cast<int>(positions[number / 2] >> (number % 2 * 16) & low_bits(16));
}

/// Positions rise, so that no two threads write one value.
TW_FN inline bool is_valid_position(const Word* positions, int number, int size) {
  const int position = read_position(positions, number);
  return position < size && (number == 0 || read_position(positions, number - 1) < position);
}

/// The start of a coded block.
template <class T>
struct Model {
  Coder coder = Coder::raw;
  bool has_fill = false;
  int exceptions = 0;
  T origin = 0;
  T step = 0;  // Of the coefficients.
  T correction_step = 0;
  T fill = 0;  // Such as the NaN of a mask.

  TW_FN int stored_values() const {
    return coder == Coder::raw ? 0 : coder == Coder::flat ? 1 : has_fill ? 4 : 3;
  }

  TW_FN int words() const { return 1 + stored_values() * kValueWords<T>; }

  TW_FN void write(Word* to) const {
    to[0] = static_cast<Word>(coder) | Word{has_fill} << 8 | static_cast<Word>(exceptions) << 16;
    if (stored_values() > 0) write_value(origin, to + 1);
    if (stored_values() > 1) write_value(step, to + 1, 1);
    if (stored_values() > 2) write_value(correction_step, to + 1, 2);
    if (stored_values() > 3) write_value(fill, to + 1, 3);
  }

  /// From a block of `size` values in `length` words, one or more. False if they cannot be right.
  TW_FN bool read(const Word* from, int length, int size) {
    const Word kind = from[0] & low_bits(16);
    has_fill = kind == (static_cast<Word>(Coder::rice) | 1 << 8);
    coder = has_fill ? Coder::rice : static_cast<Coder>(kind);
    exceptions = static_cast<int>(from[0] >> 16);
    const int body = length - words() - exception_words<T>(exceptions);
    const bool fits = coder == Coder::raw    ? exceptions == 0 && body == size * kValueWords<T>
                      : coder == Coder::flat ? body == 0
                                             : coder == Coder::rice && body >= 2;
    if (!fits) return false;
    if (stored_values() > 0) origin = read_value<T>(from + 1);
    if (stored_values() > 1) step = read_value<T>(from + 1, 1);
    if (stored_values() > 2) correction_step = read_value<T>(from + 1, 2);
    if (stored_values() > 3) fill = read_value<T>(from + 1, 3);
    return true;
  }

  /// `steps` is the inverse transform of the whole-numbered coefficients.
  TW_FN T predicted(float steps) const { return std::fma(step, static_cast<T>(steps), origin); }

  /// For a symbol above 0.
  TW_FN T corrected(T prediction, Word symbol) const {
    if (has_fill && symbol == 1) return fill;
    const auto count = static_cast<T>(from_symbol(symbol - Word{has_fill}));
    return std::fma(correction_step, count, prediction);
  }
};

/// The most words that a block may have before its checksum.
template <class T>
TW_FN constexpr int raw_words(int size) {
  return 1 + size * kValueWords<T>;
}

}  // namespace tilework::detail::codec
