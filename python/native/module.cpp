// The compiled half of the Python package. Its calls take a Target and then every argument by
// position; python/tilework has the names, the defaults and the documentation.

#include "arrays.hpp"

NB_MODULE(_core, module) {
  using namespace tilework::python;
  const nb::exception<tilework::Error> error(module, "Error", PyExc_ValueError);
  error.attr("__module__") = "tilework";
  error.attr("__doc__") = "Names an argument or a file, what it holds, and what was expected.";
  module.attr("version") = tilework::version();
  nb::set_leak_warnings(false);  // Arrays may outlive the interpreter in other libraries' caches.
  bind_arrays(module);
  bind_codec(module);
  bind_few_keys(module);
  bind_filters(module);
  bind_gridding(module);
  bind_histograms(module);
  bind_imaging(module);
  bind_sparse(module);
}
