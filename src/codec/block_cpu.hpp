// One thread codes a whole block, in its own cache. The loops are written to be vectorised.
#pragma once

#include <algorithm>
#include <cstring>
#include <tuple>

#include "codec/piece.hpp"
#include "codec/quantiser.hpp"
#include "codec/sequence_cpu.hpp"
#include "wavelet/transform.hpp"

namespace tilework::detail::codec {

using wavelet::Direction;
using wavelet::kCubeSize;
using wavelet::kSide;

/// A block's values in steps, or its coefficients, in C order.
struct Tile {
  void transform(Direction way, const Triple& shape) {
    if (!shape.is_cube()) return wavelet::cpu::transform_any(way, cells, shape, scratch);
    wavelet::cpu::transform_cube(way, {cells, kSide * kSide, kSide}, scratch);
  }

  alignas(64) float cells[kCubeSize];
  alignas(64) float scratch[wavelet::cpu::kScratchFloats];
};

/// Copies a block to contiguous memory.
template <class T>
void gather_block(const View<const T, 3>& values, const Block& block, void* to) {
  constexpr int kRowsAhead = 32;
  const auto& [begin, shape] = block;
  const T* first = &values(begin);
  auto* next = static_cast<std::byte*>(to);
  for (int z = 0; z < shape.z; ++z) {
    for (int y = 0; y < shape.y; ++y, next += shape.x * sizeof(T)) {
      const T* row = first + offset_of(values.strides(), Triple{z, y, 0});
      if (values.stride(2) != 1) {
        for (int x = 0; x < shape.x; ++x) {
          std::memcpy(next + x * sizeof(T), row + x * values.stride(2), sizeof(T));
        }
      } else if (shape.x != kSide) {
        std::memcpy(next, row, shape.x * sizeof(T));
      } else {  // Such rows are too short for the processor to see the next coming.
        if (shape.y >= kRowsAhead && z + 1 < shape.z) {
          for (const int x : {0, 8, 16, 24, 31})
            __builtin_prefetch(row + values.stride(0) + x, 0, 2);
        }
        std::memcpy(next, row, kSide * sizeof(T));
      }
    }
  }
}

template <class T>
class BlockEncoder {
 public:
  /// Returns the number of words(), or 0 if the block is to be stored raw.
  int encode(const View<const T, 3>& values, const Block& block, const std::uint16_t* order,
             const Tolerance<T> tolerance) {
    gather_block(values, block, values_);
    const int size = block.shape.size();
    const Background<T> background(&values(block.begin), values.strides(), block.shape);
    Survey survey;
    for (int k = 0; k < size; ++k) {
      tile_.cells[k] = survey.add_ordinary(values_[k], background, tolerance);
    }
    if (!survey.is_ordinary()) {
      survey = {};
      for (int k = 0; k < size; ++k) {
        tile_.cells[k] = survey.add(k, values_[k], background, tolerance);
      }
    }

    const Plan<T> plan(survey, background, tolerance, size);
    if (plan.tries_wavelet()) {
      const int length = encode_wavelet(plan, tolerance, block.shape, order);
      if (length != kFailed) return length;
    }
    if (!plan.can_be_flat()) return 0;
    exceptions_ = 0;
    for (int k = 0; exceptions_ < survey.outliers; ++k) {
      if (!tolerance.allows(values_[k], background.commonest)) positions_[exceptions_++] = k;
    }
    return finish(plan.flat(), plan.flat().words());
  }

  const Word* words() const { return words_; }

 private:
  int encode_wavelet(const Plan<T> plan, const Tolerance<T> tolerance, const Triple& shape,
                     const std::uint16_t* order) {
    const Model<T> model = plan.wavelet([&](int k) { return values_[k]; });
    const int size = shape.size();
    const int room = plan.wavelet_room();
    tile_.transform(Direction::forward, shape);
    for (int k = 0; k < size; ++k) tile_.cells[k] = plan.quantised(tile_.cells[k]);
    shape.is_cube() ? keep_bricks() : keep_in_order(order, size);
    int length = model.words();
    const auto finishes = [&] {
      const int words = sequence_.finish(words_ + length, room - length);
      length += words;
      return words != kFailed;
    };
    if (!finishes()) return kFailed;
    tile_.transform(Direction::inverse, shape);
    keep_corrections(plan, tolerance, model, size);
    if (!finishes() || length + exception_words<T>(exceptions_) > room) return kFailed;
    return finish(model, length);
  }

  void keep_bricks() {
    constexpr int kRows = kBrick.z * kBrick.y;
    for (int first = 0; first < kMostGroups; first += kSide / kBrick.x) {
      const float* cells = tile_.cells + brick_start(first);
      Word any[kSide] = {};
      for (int row = 0; row < kRows; ++row) {
        for (int x = 0; x < kSide; ++x) any[x] |= bits_of(cells[brick_row(row) + x]);
      }
      for (int x = 0; x < kSide; x += kBrick.x) {
        if ((any[x] | any[x + 1] | any[x + 2] | any[x + 3]) == 0) continue;
        Word* symbols = sequence_.next();
        for (int row = 0; row < kRows; ++row) {
          for (int k = 0; k < kBrick.x; ++k) {
            symbols[row * kBrick.x + k] =
                to_symbol(static_cast<int>(cells[brick_row(row) + x + k]));
          }
        }
        sequence_.keep(first + x / kBrick.x);
      }
    }
  }

  void keep_in_order(const std::uint16_t* order, int size) {
    for (int first = 0; first < size; first += kGroup) {
      Word* symbols = sequence_.next();
      for (int k = 0; k < kGroup; ++k) {
        symbols[k] = to_symbol(static_cast<int>(tile_.cells[order[first + k]]));
      }
      std::fill(symbols + min(size - first, kGroup), symbols + kGroup, 0);
      sequence_.keep(first / kGroup);
    }
  }

  void keep_corrections(const Plan<T>& plan, const Tolerance<T> tolerance, const Model<T> model,
                        int size) {
    exceptions_ = 0;
    for (int first = 0; first < size; first += kGroup) {
      const T* values = values_ + first;
      const float* steps = tile_.cells + first;
      Word wrong = 0;
      TW_ROLLED  // Unrolled first, it would not be vectorised.
          for (int k = 0; k < kGroup; ++k) {
        wrong |= Word{!tolerance.is_close(values[k], model.predicted(steps[k]))} << k;
      }
      if (size - first < kGroup) wrong &= low_bits(size - first);
      if (wrong == 0) continue;
      Word* symbols = sequence_.next();
      std::fill_n(symbols, kGroup, 0);
      for (; wrong != 0; wrong &= wrong - 1) {
        const int k = lowest_bit(wrong);
        const Word symbol = plan.correction(values[k], model.predicted(steps[k]), model);
        if (symbol == Plan<T>::kException) {
          positions_[exceptions_++] = first + k;
        } else {
          symbols[k] = symbol;
        }
      }
      sequence_.keep(first / kGroup);
    }
  }

  // Writes the model before `length` words, and the exceptions after them.
  int finish(Model<T> model, int length) {
    model.exceptions = exceptions_;
    model.write(words_);
    Word* values = words_ + length + position_words(exceptions_);
    if (exceptions_ % 2 != 0) values[-1] = 0;
    std::memcpy(words_ + length, positions_, exceptions_ * sizeof(positions_[0]));
    for (int k = 0; k < exceptions_; ++k) write_value(values_[positions_[k]], values, k);
    return length + exception_words<T>(exceptions_);
  }

  Tile tile_;
  alignas(64) T values_[kCubeSize];
  SequenceWriter sequence_;
  Word words_[raw_words<T>(kCubeSize)];
  std::uint16_t positions_[kCubeSize];
  int exceptions_ = 0;
};

template <class T>
class BlockDecoder {
 public:
  /// False if the block is damaged. `place` is its place_term.
  bool decode(const CodedBlock& coded, std::uint64_t place, const Triple& shape,
              const std::uint16_t* order, const Outlet<T>& outlet) {
    const auto& [words, length] = coded;
    if (length == 0 ||
        place + checksum(words, length) != read_value<std::uint64_t>(words + length)) {
      return false;
    }
    Model<T> model;
    if (!model.read(words, length, shape.size())) return false;
    const Word* body = words + model.words();
    const Word* positions = words + length - exception_words<T>(model.exceptions);
    if (model.coder == Coder::raw) {
      put_all(outlet, shape, [body](int k) { return read_value<T>(body, k); });
    } else if (model.coder == Coder::flat) {
      put_all(outlet, shape, [origin = model.origin](int /*k*/) { return origin; });
    } else if (!decode_wavelet(model, body, static_cast<int>(positions - body), shape, order,
                               outlet)) {
      return false;
    }
    for (int k = 0; k < model.exceptions; ++k) {
      if (!is_valid_position(positions, k, shape.size())) return false;
      outlet.put(position_of(read_position(positions, k), shape),
                 read_value<T>(positions + position_words(model.exceptions), k));
    }
    return true;
  }

 private:
  static Triple position_of(int number, const Triple& shape) {
    if (shape.is_cube()) return {number / (kSide * kSide), number / kSide % kSide, number % kSide};
    return {number / shape.x / shape.y, number / shape.x % shape.y, number % shape.x};
  }

  template <class Value>
  static void put_all(const Outlet<T> outlet, const Triple& shape, const Value value) {
    const int width = outlet.shape.x;
    const bool is_plain = outlet.strides[2] == 1 && !outlet.is_whole_numbers;
    for (int z = outlet.begin.z; z < outlet.begin.z + outlet.shape.z; ++z) {
      const bool has_next = z + 1 < outlet.begin.z + outlet.shape.z;
      for (int y = outlet.begin.y; y < outlet.begin.y + outlet.shape.y; ++y) {
        T* __restrict row = outlet.cell({z, y, outlet.begin.x});
        const int first = (z * shape.y + y) * shape.x + outlet.begin.x;
        if (!is_plain) {
          for (int x = 0; x < width; ++x) {
            row[x * outlet.strides[2]] = outlet.finished(value(first + x));
          }
        } else if (width != kSide) {
          for (int x = 0; x < width; ++x) row[x] = value(first + x);
        } else {
          if (has_next) {
            for (const int x : {0, 8, 16, 24, 31})
              __builtin_prefetch(row + outlet.strides[0] + x, 1, 2);
          }
          for (int x = 0; x < kSide; ++x) row[x] = value(first + x);
        }
      }
    }
  }

  bool decode_wavelet(const Model<T> model, const Word* body, int length, const Triple& shape,
                      const std::uint16_t* order, const Outlet<T>& outlet) {
    const int size = shape.size();
    float* cells = tile_.cells;
    std::fill_n(cells, size, 0.F);
    const auto in_brick = [&](int group, int k, Word symbol) {
      cells[brick_start(group) + brick_row(k / kBrick.x) + k % kBrick.x] =
          static_cast<float>(from_symbol(symbol));
    };
    const auto in_order = [&](int group, int k, Word symbol) {
      const int turn = group * kGroup + k;
      if (turn < size) cells[order[turn]] = static_cast<float>(from_symbol(symbol));
    };
    const int used = shape.is_cube() ? read_sequence<true>(body, length, in_brick)
                                     : read_sequence<true>(body, length, in_order);
    if (used == kFailed) return false;
    tile_.transform(Direction::inverse, shape);
    put_all(outlet, shape, [model, cells](int k) { return model.predicted(cells[k]); });
    const auto correct = [&](int group, int k, Word symbol) {
      const int number = group * kGroup + k;
      if (number >= size) return;
      outlet.put(position_of(number, shape),
                 model.corrected(model.predicted(cells[number]), symbol));
    };
    return read_sequence<false>(body + used, length - used, correct) == length - used;
  }

  Tile tile_;
};

template <class T>
using EncodeBlock = int (*)(BlockEncoder<T>&, const Encoding<T>&, const Block&,
                            const Orders::Tables&);
template <class T>
using DecodeBlock = bool (*)(BlockDecoder<T>&, const Decoding<T>&, std::int64_t,
                             const Orders::Tables&);

/// The coders, as compiled for one instruction set.
using BlockCoders =
    std::tuple<EncodeBlock<float>, EncodeBlock<double>, DecodeBlock<float>, DecodeBlock<double>>;

}  // namespace tilework::detail::codec
