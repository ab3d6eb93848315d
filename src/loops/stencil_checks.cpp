// Run-time checks of a stencil's arguments, including an exact test for overlapping arrays.

#include "tilework/detail/loops/stencil_checks.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>
#include <string>

#include "core/cuda_runtime.hpp"
#include "tilework/detail/core/limits.hpp"
#include "tilework/detail/loops/build_mode.hpp"

namespace tilework::detail {
namespace {

// Decides whether a sum of k_i * step_i, with 0 <= k_i <= count_i, can lie in a range. This is a
// bounded linear Diophantine problem. The search answers yes if it exhausts its budget.
class Search {
 public:
  void add(std::int64_t step, std::int64_t count) {
    if (step != 0 && count != 0) counts_[step] += count;
  }

  bool reaches(std::int64_t low, std::int64_t high) { return reaches(counts_.rbegin(), low, high); }

 private:
  using Counts = std::map<std::int64_t, std::int64_t>;

  bool reaches(const Counts::reverse_iterator& term, std::int64_t low, std::int64_t high) {
    if (high < 0) return false;
    if (low <= 0 || --budget_ < 0) return true;
    if (term == counts_.rend()) return false;
    const auto [step, count] = *term;
    std::int64_t span = 0;  // The largest sum that the smaller steps can make.
    std::int64_t divisor = step;
    for (auto rest = std::next(term); rest != counts_.rend(); ++rest) {
      span += rest->first * rest->second;
      divisor = std::gcd(divisor, rest->first);
    }
    if (high / divisor * divisor < low) return false;
    for (std::int64_t k = ceil_div(max<std::int64_t>(low - span, 0), step);
         k <= min(count, high / step); ++k) {
      if (reaches(std::next(term), low - k * step, high - k * step)) return true;
    }
    return false;
  }

  Counts counts_;
  int budget_ = 1 << 20;
};

struct Extent {
  std::int64_t first;  // Address of the lowest cell; `last` is that of the highest.
  std::int64_t last;
};

Extent extent_of(const Untyped& array) {
  const auto start = reinterpret_cast<std::intptr_t>(array.data);
  Extent extent{start, start};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t span = (array.shape[axis] - 1) * array.strides[axis] * array.cell_bytes;
    (span < 0 ? extent.first : extent.last) += span;
  }
  return extent;
}

bool is_empty(const Untyped& array) { return Box<3>{{}, array.shape}.empty(); }

bool is_same(const Untyped& a, const Untyped& b) {
  for (int axis = 0; axis < 3; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.data == b.data && a.cell_bytes == b.cell_bytes;
}

// Formats the last `rank` axes of an index.
std::string text(const Index<3>& index, int rank) {
  return rank == 1 ? concat(lower<1>(index)) : rank == 2 ? concat(lower<2>(index)) : concat(index);
}

void require_like(const char* kind, std::size_t number, const Untyped& field, const Untyped& first,
                  int rank) {
  if (!(field.shape == first.shape)) {
    fail(kind, number, " has shape ", text(field.shape, rank), "; expected ",
         text(first.shape, rank), ", like input 0");
  }
  require(is_empty(field) || field.device.compatible_with(first.device), kind, number, " is on ",
          field.device, "; expected it on ", first.device, ", like input 0");
}

}  // namespace

Untyped covering(const std::byte* data, const Box<3>& range, std::int64_t cell_bytes) {
  const Index<3> shape = range.shape();
  Untyped memory{{}, data, shape, {shape[1] * shape[2], shape[2], 1}, cell_bytes};
  memory.data = memory.at({-range.begin[0], -range.begin[1], -range.begin[2]});
  return memory;
}

void require_tile_fits(const Device& device, double bytes, const Reach& reach, int rank) {
  if (bytes > max_tile_bytes(device))
    require_tile_fits(device, bytes, text(reach.radius<3>(), rank));
}

bool overlaps(const Untyped& a, const Untyped& b) {
  if (is_empty(a) || is_empty(b)) return false;
  // The arrays overlap if a cell of `a`, counted up from its lowest address, meets a cell of `b`,
  // counted down from its highest.
  const Extent of_a = extent_of(a);
  const Extent of_b = extent_of(b);
  if (of_a.last + a.cell_bytes <= of_b.first || of_b.last + b.cell_bytes <= of_a.first)
    return false;
  Search search;
  for (const Untyped* array : {&a, &b}) {
    for (int axis = 0; axis < 3; ++axis) {
      search.add(magnitude(array->strides[axis]) * array->cell_bytes, array->shape[axis] - 1);
    }
  }
  const std::int64_t apart = of_b.last - of_a.first;
  return search.reaches(apart - a.cell_bytes + 1, apart + b.cell_bytes - 1);
}

void require_distinct_cells(const char* name, const Untyped& output) {
  // Two distinct indices first differ on some axis. It therefore suffices to compare, on each axis,
  // the first slice with the remaining slices.
  Untyped slice = output;
  for (int axis = 0; axis < 3 && !is_empty(output); ++axis) {
    Untyped rest = slice;
    rest.data = static_cast<const char*>(rest.data) + rest.strides[axis] * rest.cell_bytes;
    --rest.shape[axis];
    slice.shape[axis] = 1;
    require(!overlaps(slice, rest), name,
            " has several indices for one cell; expected each to have its own");
  }
}

void require_steps(std::int64_t steps, std::int64_t first_step) {
  require(0 <= steps && steps <= kMaxIndex, "steps is ", steps, "; expected 0 to 2^61");
  require(-kMaxIndex <= first_step && first_step <= kMaxIndex, "first_step is ", first_step,
          "; expected a number within 2^61 of 0");
}

void require_can_step(bool can_step, std::int64_t steps) {
  require(can_step || steps == 1, "steps is ", steps,
          "; expected 1, as not every input has an output of its type to take over from it. Mark "
          "the inputs that do not evolve with fixed()");
}

void require_in_place_steps(std::size_t input, std::size_t output, int feeder, std::int64_t steps) {
  require(steps == 1 || feeder == static_cast<int>(output), "output ", output, " is also input ",
          input, " and steps is ", steps,
          "; expected 1, unless an output is the input that it takes over from");
}

bool check_fields(int rank, std::span<const CheckedInput> inputs, std::span<const Untyped> outputs,
                  std::int64_t steps) {
  for (std::size_t k = 1; k < inputs.size(); ++k)
    require_like("input ", k, inputs[k].memory, inputs[0].memory, rank);
  bool in_place = false;
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    require_like("output ", j, outputs[j], inputs[0].memory, rank);
    require_distinct_cells("an output", outputs[j]);
    for (std::size_t earlier = 0; earlier < j; ++earlier) {
      require(!overlaps(outputs[earlier], outputs[j]), "output ", j, " overlaps output ", earlier,
              "; expected separate memory");
    }
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (!overlaps(inputs[k].memory, outputs[j])) continue;
      require(inputs[k].is_pointwise && is_same(inputs[k].memory, outputs[j]), "output ", j,
              " overlaps input ", k,
              "; expected separate memory, or the very same cells of a pointwise input");
      require_in_place_steps(k, j, inputs[k].feeder, steps);
      in_place = true;
    }
  }
  return in_place;
}

FaultLog::FaultLog(const Device& device, bool checked) {
  if (checked) word_ = Array<Fault, 1>(device, {1});
}

void FaultLog::raise(const Reach& reach, int rank) const {
  if (word_.empty() || (word_.device().is_cuda() && cuda::is_capturing(word_.device()))) return;
  Fault fault = to_vector(word_)[0];
  if (fault == 0) return;
  Index<3> offset;
  for (int axis = 2; axis >= 0; --axis, fault >>= kFaultBits) {
    offset[axis] = static_cast<std::int64_t>(fault % (2 * kFaultBias)) - kFaultBias;
  }
  fail("a window was read at ", text(offset, rank), "; expected an offset within the ",
       reach.is_star ? "star" : "box", " of radius ", text(reach.radius<3>(), rank));
}

}  // namespace tilework::detail
