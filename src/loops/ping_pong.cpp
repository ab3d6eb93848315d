// Sets up the ping-pong buffers of a stencil, and copies and restores their halos.

#include "loops/ping_pong.hpp"

#include <cstddef>
#include <cstring>

#include "tilework/loops.hpp"

namespace tilework::detail {
namespace {

// The halo of cells around the updated box that its windows reach. It consists of six slabs,
// indexed as one list.
class Halo {
 public:
  Halo(const Domain& domain, const Reach& reach) : domain_(domain) {
    const Box<3>& updated = domain.updated;
    Box<3> rest = grown(updated, reach);
    for (int axis = 0; axis < 3; ++axis) {
      // Only an axis that wraps needs cells past the array's ends: beyond any other boundary lies
      // the constant, or a copy of a nearer cell. An axis that wraps is clipped to one period, so
      // that no cell is listed twice.
      const bool wraps = domain.boundary[axis] == Boundary::wrap;
      rest.begin[axis] = max(rest.begin[axis], wraps ? updated.end[axis] - domain.shape[axis] : 0);
      rest.end[axis] = min(rest.end[axis], domain.shape[axis] + (wraps ? rest.begin[axis] : 0));
    }
    for (int axis = 0; axis < 3; ++axis) {
      slabs_[2 * axis] = slabs_[2 * axis + 1] = rest;
      slabs_[2 * axis].end[axis] = rest.begin[axis] = updated.begin[axis];
      slabs_[2 * axis + 1].begin[axis] = rest.end[axis] = updated.end[axis];
    }
  }

  std::int64_t size() const {
    std::int64_t sum = 0;
    for (const Box<3>& slab : slabs_) sum += slab.size();
    return sum;
  }

  TW_FN Index<3> operator[](std::int64_t k) const {
    const Box<3>* slab = slabs_;
    for (; k >= slab->size(); ++slab) k -= slab->size();
    Index<3> cell = index_at(*slab, k);
    for (int axis = 0; axis < 3; ++axis) cell[axis] = domain_.fold(axis, cell[axis]);
    return cell;
  }

 private:
  Domain domain_;
  Box<3> slabs_[6];
};

// Copies the input's halo to the scratch array. If `saved` is not null, it also saves the output's
// halo there and overwrites it with the input's.
struct CopyHalo {
  Halo halo;
  Untyped input;
  Untyped scratch;
  Untyped output;
  std::byte* saved;

  TW_FN void operator()(std::int64_t k) const {
    const Index<3> cell = halo[k];
    const std::int64_t bytes = input.cell_bytes;
    memcpy(scratch.at(cell), input.at(cell), bytes);
    if (saved == nullptr) return;
    memcpy(saved + k * bytes, output.at(cell), bytes);
    memcpy(output.at(cell), input.at(cell), bytes);
  }
};

struct RestoreHalo {
  Halo halo;
  Untyped output;
  const std::byte* saved;

  TW_FN void operator()(std::int64_t k) const {
    memcpy(output.at(halo[k]), saved + k * output.cell_bytes, output.cell_bytes);
  }
};

ByteView bytes_of(const Untyped& array, const Box<3>& cells) {
  const Index<3>& strides = array.strides;
  const std::int64_t size = array.cell_bytes;
  return {array.device,
          array.at(cells.begin),
          {0, strides[0] * size, strides[1] * size, strides[2] * size},
          false};
}

}  // namespace

PingPong::PingPong(const Untyped& input, const Untyped& output, const Domain& domain,
                   const Reach& reach, std::int64_t passes)
    : input_(input), output_(output), domain_(domain), reach_(reach), passes_(passes) {
  if (passes == 1 || reach.widest() == 0) return;
  const Device& device = input.device;
  const Index<3> strides = contiguous_strides(domain.shape, input.cell_bytes);
  scratch_memory_ = Buffer(device, Box<3>{{}, domain.shape}.size() * input.cell_bytes);
  scratch_ = {device, scratch_memory_.data(), domain.shape, strides, input.cell_bytes};
  // An axis of one cell must not make the rows look unaligned.
  for (int axis = 0; axis < 2; ++axis) {
    if (domain.shape[axis] == 1) scratch_.strides[axis] = 0;
  }
  const Halo halo(domain, reach);
  if (passes > 2 && input.data != output.data)
    saved_ = Buffer(device, halo.size() * input.cell_bytes);
  for_each(device, halo.size(),
           CopyHalo{halo, input_, scratch_, output_, static_cast<std::byte*>(saved_.data())});
}

PingPong::~PingPong() {
  if (saved_.data() == nullptr) return;
  try {
    const Halo halo(domain_, reach_);
    for_each(output_.device, halo.size(),
             RestoreHalo{halo, output_, static_cast<std::byte*>(saved_.data())});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // This launch fails only once the GPU's context is lost, which the next call reports.
  }
}

void copy_cells(const Untyped& from, const Untyped& to, const Box<3>& cells) {
  if (from.data == to.data) return;
  const Index<3> shape = cells.shape();
  copy_elements(bytes_of(from, cells), bytes_of(to, cells), {1, shape[0], shape[1], shape[2]},
                from.cell_bytes);
}

}  // namespace tilework::detail
