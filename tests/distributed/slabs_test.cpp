// Tests dense stencils over slabs against a single process.

#include "distributed/world.hpp"

namespace tilework::testing {
namespace {

using Word = std::uint32_t;

class OverSlabs : public DeviceTest {};
TW_ON_EVERY_DEVICE(OverSlabs);

template <int N>
struct Coupled {
  TW_FN auto operator()(auto now, Word before, auto model, Cell<N> cell) const {
    const auto next =
        static_cast<Word>(StarTaps<N, 2>{}(now, cell) + 3 * StarTaps<N, 2>::sum(model) - before);
    return Values{next, now(Index<N>{}), next};
  }
};

// Cases range from fewer rows than ranks to enough rows for several steps per exchange.
template <int N>
std::pair<Index<N>, StencilOptions<N>> any_case(Choices& choose) {
  Index<N> shape;
  StencilOptions<N> options{.steps = choose.between(0, 7), .first_step = choose.between(-3, 3)};
  Box<N> updated;
  for (int axis = 0; axis < N; ++axis) {
    shape[axis] = choose.between(1, axis > 0 ? 7 : choose.among(std::array{3, 20, 1300}));
    options.boundary[axis] = choose.among(kBoundaries);
    if (options.boundary[axis] == mirror)
      options.boundary[axis].high = choose.among(kFaceBoundaries);
    const int max_margin = static_cast<int>(shape[axis]) / 2 * choose.between(0, 1);
    updated.begin[axis] = choose.between(0, max_margin);
    updated.end[axis] = shape[axis] - choose.between(0, max_margin);
  }
  if (choose.between(0, 1) == 0) options.box = updated;
  return {shape, options};
}

template <int N>
DistributedArray<Word, N> shared(const Slabs<N>& slabs, const Device& device,
                                 const Plain<Word, N>& whole) {
  DistributedArray<Word, N> array(slabs, device);
  copy(whole.view().subview(slabs.own()), array.local());
  return array;
}

template <int N>
void check_coupled(const Device& device) {
  Choices choose;
  for (int trial = 0; trial < 80; ++trial) {
    std::optional<detail::SmallestDevices> smallest;  // The CPU then uses temporal blocking.
    if (trial % 2 == 1) smallest.emplace();
    Index<N> shape;
    StencilOptions<N> options;
    std::tie(shape, options) = any_case<N>(choose);
    const Slabs<N> slabs(world(), shape);
    auto now = Plain<Word, N>::random(shape, 1);
    auto before = Plain<Word, N>::random(shape, 2);
    auto next = Plain<Word, N>::random(shape, 3);
    const auto model = Plain<Word, N>::random(shape, 4);
    auto slab_before = shared(slabs, device, before);
    auto slab_next = shared(slabs, device, next);
    const std::uint64_t total = stencil_reduce(
        slabs,
        inputs(padded(shared(slabs, device, now).local(), 9), pointwise(slab_before.local()),
               fixed(shared(slabs, device, model).local())),
        outputs(slab_next.local(), slab_before.local()), star<2>, Coupled<N>{}, sum<std::uint64_t>,
        options);

    const Box<N> updated = options.box.value_or(now.all());
    std::uint64_t expected = 0;
    for (std::int64_t step = 0; step < options.steps; ++step) {
      auto after = now;
      expected = 0;
      each_index(updated, [&](const Index<N>& i) {
        const auto result = Coupled<N>{}(
            PlainWindow<Word, N>{&now, i, options.boundary, 9}, before[i],
            PlainWindow<Word, N>{&model, i, options.boundary, 0}, {i, options.first_step + step});
        after[i] = detail::get<0>(result);
        before[i] = detail::get<1>(result);
        expected += detail::get<2>(result);
      });
      now = after;
    }
    each_index(updated, [&](const Index<N>& i) { next[i] = now[i]; });
    EXPECT_EQ(total, expected) << "trial " << trial;
    EXPECT_TRUE(to_vector(slab_before.local()) == to_vector(before.view().subview(slabs.own())))
        << trial;
    const Array<Word, N> whole = slab_next.gather();
    EXPECT_TRUE(world().rank() > 0 ? whole.empty() : to_vector(whole) == next.cells)
        << "trial " << trial;
  }
}

TEST_P(OverSlabs, SeveralFieldsWithEveryBoundaryAndOption) { check_coupled<2>(device()); }

struct Smooth {
  TW_FN float operator()(const Window<float, 3>& u) const {
    return (u(-1, -1, 0) + u(1, 0, 1) + u(0, 1, -1) + u(0, 0, 0)) / 4;
  }
};

TEST_P(OverSlabs, FusedStepsOfFloatsHaveTheBitsOfOneProcess) {
  const auto start = Plain<float, 3>::random({700, 5, 9}, 1);
  const Slabs<3> slabs(world(), start.shape);
  const auto in = to_device(device(), start.view());
  Array<float, 3> expected(device(), start.shape);
  DistributedArray<float, 3> out(slabs, device());
  for (const Boundary boundary : kBoundaries) {
    const std::int64_t sent = world().bytes_sent();
    stencil(slabs, in.view().subview(slabs.own()), out.local(), box<1>, Smooth{}, {boundary, 20});
    EXPECT_LE(world().bytes_sent() - sent, 2 * 20 * 5 * 9 * 4);
    stencil(in, expected, box<1>, Smooth{}, {boundary, 20});
    EXPECT_TRUE(to_vector(out.local()) == to_vector(expected.view().subview(slabs.own())));
  }
  const View<const float, 3> given =
      world().rank() == 0 ? in.view().subview({{}, {1, 1, 1}}) : in.view().subview(slabs.own());
  EXPECT_THAT(error_of([&] { stencil(slabs, given, out.local(), box<1>, Smooth{}); }),
              HasSubstr("input 0 has shape"));
}

}  // namespace
}  // namespace tilework::testing
