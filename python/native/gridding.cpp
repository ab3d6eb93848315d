#include <variant>

#include "tilework/wstacking.hpp"
#include "uvw.hpp"

namespace tilework::python {
namespace {

// What ducc0's two calls share.
struct Stacking {
  Given uvw;
  Given frequencies;
  std::optional<Given> weights;
  std::optional<Given> mask;
  Numbers shape;
  std::vector<double> pixel;
  std::vector<double> centre;
  double epsilon;
  std::vector<bool> flips;
  bool uses_w;
  bool divides_by_n;

  // ducc0's image is [x][y], and its exponent is u l + v m - w (n - 1). With u and v exchanged, and
  // one of them negated, that is ours.
  template <class T>
  WStackingPlan<T> plan(const Target& target) const {
    const Reals<double, 1> hertz(target, "freq", frequencies);
    detail::require(!hertz.view().empty(), "freq is empty; expected a frequency for each channel");
    WStackingOptions options{epsilon, hertz.view(), {},        divides_by_n,
                             !uses_w, flips[1],     !flips[0], flips[2]};
    if (mask) {
      if (mask->itemsize() != 1) wrong_type("mask", *mask, "bool or uint8");
      options.mask = bytes_as<const std::uint8_t, 2>(target, "mask", *mask);
    }
    const ImageGeometry geometry{index_of<2>("the image's shape", shape), pixel[1], pixel[0],
                                 flips[1] ? centre[1] : -centre[1],
                                 flips[0] ? -centre[0] : centre[0]};
    return with_uvw(target, uvw, [&]<class C>(const Uvw<C>& own) {
      return WStackingPlan<T>(Uvw<C>{own.v, own.u, own.w}, geometry, options);
    });
  }
};

// Fills the caller's array, or else returns a new one.
template <class T, int N, class Fill>
Result filled(const Target& target, const char* name, const std::optional<Writable>& out,
              const Index<N>& shape, const Fill& fill) {
  Array<T, N> own(target.device, out ? Index<N>{} : shape);
  const View<T, N> view = out ? view_of<T, N>(target, name, *out) : own.view();
  detail::require_argument(name, view, target.device, shape);
  fill(view);
  return out ? Result() : Result(std::move(own));
}

nb::object to_image(const Target& target, const Stacking& job, const Given& values,
                    const std::optional<Writable>& out) {
  return computed(target, [&] {
    return in_precision(is_complex_double("vis", values), [&]<class T>(T /*type*/) {
      const WStackingPlan<T> plan = job.plan<T>(target);
      return filled<T, 2>(
          target, "dirty", out, index_of<2>("npix", job.shape), [&](View<T, 2> image) {
            plan.grid(view_of<std::complex<T>, 2>(target, "vis", values),
                      Reals<T, 2>(target, "wgt", job.weights).view(), image, signal_checker());
          });
    });
  });
}

nb::object from_image(const Target& target, const Stacking& job, const Given& image,
                      const std::optional<Writable>& out) {
  return computed(target, [&] {
    return in_precision(!holds<float>(image), [&]<class T>(T /*type*/) {
      const WStackingPlan<T> plan = job.plan<T>(target);
      const Index<2> shape{job.uvw.shape(0), job.frequencies.size()};
      return filled<std::complex<T>, 2>(
          target, "vis", out, shape, [&](View<std::complex<T>, 2> values) {
            plan.degrid(Reals<T, 2>(target, "dirty", image).view(),
                        Reals<T, 2>(target, "wgt", job.weights).view(), values, signal_checker());
          });
    });
  });
}

struct Kernels {
  nb::object stream;
  std::variant<WKernels<float>, WKernels<double>> table;
};

Kernels make_kernels(const Target& target, const std::vector<Given>& planes,
                     const std::vector<int>& half_widths, int oversampling, double w_scale,
                     bool is_double) {
  return {target.stream, without_gil([&] {
            return in_precision(is_double, [&]<class T>(T /*type*/) -> decltype(Kernels::table) {
              WKernelTable<T> table{{}, oversampling, w_scale};
              for (std::size_t p = 0; p < planes.size(); ++p) {
                table.planes.push_back(
                    {half_widths.at(p), view_of<std::complex<T>, 2>(target, "a plane", planes[p])});
              }
              return WKernels<T>(target.device, table);
            });
          })};
}

// The planes, their half-widths, and w_scale.
nb::tuple make_table(double field, double w_max, int planes, int oversampling, double cutoff) {
  const WKernelTable<double> table = without_gil([&] {
    return make_w_kernel_table<double>(Device::cpu(), {field, w_max, planes, oversampling, cutoff});
  });
  nb::list samples;
  nb::list half_widths;
  for (const WKernelPlane<double>& plane : table.planes) {
    samples.append(hand_over({}, to_device(Device::cpu(), plane.samples)));
    half_widths.append(plane.half_width);
  }
  return nb::make_tuple(samples, half_widths, table.w_scale);
}

// The grid unless it is the caller's, the norm, and how many were skipped.
nb::tuple project(const Target& target, const Kernels& kernels, const Given& uvw,
                  const Given& values, const std::optional<Given>& weights, std::int64_t size,
                  double cell, const std::optional<Writable>& out) {
  GriddingResult totals;
  const auto add = [&]<class T>(const WKernels<T>& table) {
    const auto plan = with_uvw(
        target, uvw, [&](const auto& own) { return WProjectionPlan<T>(table, own, {size, cell}); });
    return filled<std::complex<T>, 2>(target, "grid", out, {size, size}, [&](auto grid) {
      totals = plan.grid(view_of<std::complex<T>, 1>(target, "values", values),
                         Reals<T, 1>(target, "weights", weights).view(), grid);
    });
  };
  const nb::object grid = computed(target, [&] { return std::visit(add, kernels.table); });
  return nb::make_tuple(grid, totals.norm, totals.skipped);
}

nb::object project_back(const Target& target, const Kernels& kernels, const Given& uvw,
                        const Given& grid, const std::optional<Given>& weights, double cell) {
  const auto collect = [&]<class T>(const WKernels<T>& table) {
    return with_uvw(target, uvw, [&](const auto& own) -> Result {
      auto values = Array<std::complex<T>, 1>::uninitialized(target.device, own.u.shape());
      degrid_wprojection(table, own, cell, view_of<std::complex<T>, 2>(target, "grid", grid),
                         Reals<T, 1>(target, "weights", weights).view(), values);
      return values;
    });
  };
  return computed(target, [&] { return std::visit(collect, kernels.table); });
}

}  // namespace

void bind_gridding(nb::module_& module) {
  const nb::arg any;
  const auto optional = nb::arg().none();
  const auto output = nb::arg().none().noconvert();
  nb::class_<Stacking>(module, "Stacking")
      .def(nb::init<Given, Given, std::optional<Given>, std::optional<Given>, Numbers,
                    std::vector<double>, std::vector<double>, double, std::vector<bool>, bool,
                    bool>(),
           any, any, optional, optional, any, any, any, any, any, any, any);
  module.def("vis2dirty", to_image, any, any, any, output);
  module.def("dirty2vis", from_image, any, any, any, output);
  nb::class_<Kernels>(module, "Kernels").def(nb::new_(&make_kernels));
  module.def("make_table", make_table);
  module.def("w_kernel_correction", w_kernel_correction);
  module.def("grid_wprojection", project, any, any, any, any, optional, any, any, output);
  module.def("degrid_wprojection", project_back, any, any, any, any, optional, any);
}

}  // namespace tilework::python
