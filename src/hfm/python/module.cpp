#include <pthread.h>

#include "hfm/base/version.h"
#include "hfm/python/binding.h"

namespace hfm::python {
namespace {

void define_module(nb::module_& module) {
  const nb::object input_error = nb::steal(
      PyErr_NewExceptionWithDoc("hfm.InputError", "Wrong usage or unusable input.", PyExc_ValueError, nullptr));
  module.attr("InputError") = input_error;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const InputError& error) {
          PyErr_SetObject(static_cast<PyObject*>(type), python_text(error.what()).ptr());
        }
      },
      input_error.ptr());
  module.attr("version") = python_text(version());
  // A forked worker would wait for ever for OpenMP threads that it does not have.
  ::pthread_atfork(release_idle_threads, nullptr, nullptr);
  bind_sources(module);
  bind_models(module);
  bind_measures(module);
  bind_predictions(module);
  bind_audit(module);
  bind_detection(module);
}

}  // namespace
}  // namespace hfm::python

NB_MODULE(_native, module) { hfm::python::define_module(module); }
