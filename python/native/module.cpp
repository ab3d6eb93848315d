// The extension module behind the Python package. Its functions run on a Target and have no default
// arguments; python/tilework adds the defaults and the documentation. After changing a binding,
// regenerate _core.pyi as its first line says.

#include <filesystem>
#include <new>

#include "arrays.hpp"

namespace tilework::python {
namespace {

// Python's exception classes, which are never freed.
struct ErrorClasses {
  PyObject* other;
  PyObject* file;
  PyObject* memory;
};

void raise_in_python(const std::exception_ptr& thrown, void* payload) {
  const auto& classes = *static_cast<const ErrorClasses*>(payload);
  const auto raise = [](PyObject* type, const char* message) {
    // A message may quote a file's name or contents, which need not be UTF-8.
    PyErr_Format(type, "%s", message);
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error.cause() == Error::Cause::file     ? classes.file
          : error.cause() == Error::Cause::memory ? classes.memory
                                                  : classes.other,
          error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    raise(classes.file, error.what());
  } catch (const std::bad_alloc&) {
    raise(classes.memory, "out of memory on cpu");
  }
}

void bind_errors(nb::module_& module) {
  const auto define = [&](const std::string& name, const nb::tuple& bases, const char* doc) {
    PyObject* type =
        PyErr_NewExceptionWithDoc(("tilework." + name).c_str(), doc, bases.ptr(), nullptr);
    if (type == nullptr) throw nb::python_error();
    module.attr(name.c_str()) = nb::handle(type);
    return type;
  };
  static ErrorClasses classes;
  classes.other = define(
      "Error", nb::make_tuple(nb::handle(PyExc_ValueError)),
      "Raised for a bad argument or file. The message names it, its value and what was expected.");
  const nb::handle error(classes.other);
  classes.file = define("FileError", nb::make_tuple(error, nb::handle(PyExc_OSError)),
                        "Raised if a file cannot be read or written, or holds the wrong thing.");
  classes.memory = define("OutOfMemoryError", nb::make_tuple(error, nb::handle(PyExc_MemoryError)),
                          "Raised if the host or the GPU has too little memory for a call.");
  nb::register_exception_translator(raise_in_python, &classes);
}

}  // namespace
}  // namespace tilework::python

NB_MODULE(_core, module) {
  using namespace tilework::python;
  bind_errors(module);
  module.attr("version") = tilework::version();
  nb::set_leak_warnings(false);  // Arrays may outlive the interpreter in other libraries' caches.
  bind_arrays(module);
  bind_codec(module);
  bind_filters(module);
  bind_gridding(module);
  bind_histograms(module);
  bind_imaging(module);
  bind_sparse(module);
  bind_diffusion(module);
  bind_rules(module);
}
