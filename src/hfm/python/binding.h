#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/parallel/threads.h"

namespace hfm::python {

namespace nb = nanobind;

/// Settings, each with its value.
using TextPairs = std::vector<std::pair<std::string, std::string>>;

/// A source as Python holds it. It keeps alive the arrays that it reads.
struct SourceHandle {
  SharedSource source;
};

/// The context of a call from Python. It reports to `hfm._reporting`, and is cancelled by a signal such as Ctrl-C.
/// `threads` of 0 takes OpenMP's setting for the calling thread, which threadpoolctl and joblib control.
Context python_context(int threads);

/// Raises what `hfm._reporting` raised, such as a warning that the user turned into an error.
void raise_reporting_error(const Context& context);

/// Runs `work(context)` without the GIL.
template <class Work>
auto call(int threads, const Work& work) {
  const Context context = python_context(threads);
  try {
    auto result = [&] {
      const nb::gil_scoped_release released;
      return run_in(context, [&] { return work(context); });
    }();
    raise_reporting_error(context);
    return result;
  } catch (const Stopped&) {
    throw nb::python_error();  // What the signal's handler raised.
  }
}

/// Bytes that are not UTF-8 are escaped, as in Python's own file names.
nb::str python_text(std::string_view text);
nb::list python_texts(const std::vector<std::string>& texts);
inline nb::bytes python_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
/// Of `str` or `bytes`: the reverse of `python_text`.
std::string native_text(nb::handle text);
std::vector<std::string> native_texts(nb::handle texts);
nb::object python_json(const nlohmann::ordered_json& json);

/// Hands a container's numbers over to NumPy without copying them. With no shape, the array is flat.
template <class Container>
nb::object numpy_array(Container values, std::vector<size_t> shape = {}) {
  auto* const kept = new Container(std::move(values));
  const nb::capsule owner(kept, [](void* container) noexcept { delete static_cast<Container*>(container); });
  if (shape.empty()) shape.push_back(kept->size());
  return nb::ndarray<nb::numpy, typename Container::value_type>(kept->data(), shape.size(), shape.data(), owner).cast();
}

/// One field of each row, as a NumPy array.
template <class Row, class Field>
nb::object column(const std::vector<Row>& rows, Field field) {
  std::vector<std::decay_t<std::invoke_result_t<Field, const Row&>>> values;
  for (const Row& row : rows) values.push_back(std::invoke(field, row));
  return numpy_array(std::move(values));
}

void bind_sources(nb::module_& module);
void bind_models(nb::module_& module);
void bind_measures(nb::module_& module);
void bind_predictions(nb::module_& module);
void bind_audit(nb::module_& module);
void bind_detection(nb::module_& module);

}  // namespace hfm::python
