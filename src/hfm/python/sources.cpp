#include <cstring>
#include <numeric>

#include "hfm/data/labels.h"
#include "hfm/data/vector_source.h"
#include "hfm/python/binding.h"
#include "hfm/sources/file_source.h"
#include "hfm/sources/open_source.h"
#include "hfm/tables/csv.h"

namespace hfm::python {
namespace {

/// The memory of a NumPy array, which stays where it is for as long as this lives.
class ArrayMemory {
 public:
  explicit ArrayMemory(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_STRIDES) != 0) throw nb::python_error();
    contiguous_ = PyBuffer_IsContiguous(&view_, 'C') != 0;
  }
  ArrayMemory(const ArrayMemory&) = delete;
  ArrayMemory& operator=(const ArrayMemory&) = delete;
  ~ArrayMemory() {
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(&view_);
  }

  std::vector<size_t> shape() const { return {view_.shape, view_.shape + view_.ndim}; }
  size_t bytes() const { return size_t(view_.len); }

  /// Whole items, counted as if the array were in C order.
  void read(uint64_t offset, void* out, size_t count) const {
    const char* const start = static_cast<const char*>(view_.buf);
    if (contiguous_) return void(std::memcpy(out, start + offset, count));
    const Py_ssize_t item = view_.itemsize, length = view_.shape[view_.ndim - 1], step = view_.strides[view_.ndim - 1];
    char* next = static_cast<char*>(out);
    for (auto index = Py_ssize_t(offset) / item, end = index + Py_ssize_t(count) / item; index < end;) {
      const char* from = start;
      for (Py_ssize_t axis = view_.ndim - 1, rest = index; axis >= 0; rest /= view_.shape[axis--]) {
        from += rest % view_.shape[axis] * view_.strides[axis];
      }
      const Py_ssize_t run = std::min(end - index, length - index % length);
      for (Py_ssize_t i = 0; i < run; ++i, from += step, next += item) std::memcpy(next, from, size_t(item));
      index += run;
    }
  }

 private:
  Py_buffer view_{};
  bool contiguous_ = false;
};

ArrayReader reader_of(nb::handle array, const std::string& name) {
  const auto memory = std::make_shared<const ArrayMemory>(array);
  const auto dtype = nb::cast<std::string>(array.attr("dtype").attr("str"));
  return {name,
          naming(name, [&] { return ArrayLayout::of(dtype, memory->shape()); }),
          {memory->bytes(), std::bind_front(&ArrayMemory::read, memory)}};
}

SourceHandle from_array(nb::handle array, nb::handle columns, bool as_vectors, int threads) {
  const ArrayReader reader = reader_of(array, "X");
  const VectorFormat format{.columns = native_texts(columns)};
  return {call(threads,
               [&](const Context&) { return as_vectors ? array_vectors(reader, {}, format) : array_images(reader); })};
}

SourceHandle from_arrays(nb::handle arrays, int threads) {
  std::vector<ArrayReader> readers;
  for (const nb::handle array : arrays) readers.push_back(reader_of(array, fmt::format("X[{}]", readers.size())));
  return {call(threads, [&](const Context&) { return array_list_images("X", readers); })};
}

SourceHandle from_files(nb::handle paths, int threads) {
  const std::vector<std::string> listed = native_texts(paths);
  return {call(threads, [&](const Context& context) { return open_listed_files(context, listed); })};
}

SourceHandle from_paths(nb::handle paths, const nb::dict& given, int threads) {
  const auto text = [&](const char* key) { return given[key].is_none() ? "" : native_text(given[key]); };
  const SourceOptions options{.paths = native_texts(paths),
                              .labels = text("labels"),
                              .path_column = text("path_column"),
                              .label_column = text("label_column"),
                              .root = text("root"),
                              .label_pattern = text("label_pattern"),
                              .group_pattern = text("group_pattern"),
                              .max_unreadable = nb::cast<double>(given["max_unreadable"]),
                              .ignored_columns = native_texts(given["ignore_columns"])};
  return {call(threads, [&](const Context& context) { return open_source(context, options); })};
}

using Codes = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig>;

std::vector<std::string> decoded(nb::handle names, const Codes& codes) {
  const std::vector<std::string> texts = native_texts(names);
  std::vector<std::string> all;
  for (const int64_t code : std::span(codes.data(), codes.size())) all.push_back(texts.at(size_t(code)));
  return all;
}

/// A method that gives one text of each item.
auto texts_of(std::string (Source::*text)(size_t) const) {
  return [text](const SourceHandle& handle) {
    nb::list all;
    for (size_t item = 0; item < handle.source->size(); ++item) all.append(python_text(((*handle.source).*text)(item)));
    return all;
  };
}

/// The rows of a source of vectors in its own type, one after the other.
nb::object vector_bytes(const SourceHandle& handle) {
  return numpy_array(call(0, [&source = *handle.source](const Context&) {
    if (source.vectors() == nullptr) refuse("{}: holds images, not vectors", source.name());
    std::vector<size_t> all(source.size());
    std::iota(all.begin(), all.end(), 0);
    Buffer<uint8_t> bytes(all.size() * source.vectors()->row_bytes());
    source.read_vectors(all, bytes.data());
    return bytes;
  }));
}

nb::list read_rows(nb::handle path) {
  CsvReader csv(native_text(path));
  nb::list rows;
  for (csv.restart(false); csv.next();) {
    nb::list row;
    for (size_t column = 0; column < csv.header().size(); ++column) row.append(python_text(csv.text(column)));
    rows.append(row);
  }
  return rows;
}

}  // namespace

void bind_sources(nb::module_& module) {
  nb::class_<SourceHandle>(module, "Source")
      .def_static("from_array", from_array)
      .def_static("from_arrays", from_arrays)
      .def_static("from_files", from_files)
      .def_static("from_paths", from_paths)
      .def("__len__", [](const SourceHandle& handle) { return handle.source->size(); })
      .def("ids", texts_of(&Source::id))
      .def("labels", texts_of(&Source::label))
      .def("holds_vectors", [](const SourceHandle& handle) { return handle.source->vectors() != nullptr; })
      .def("vector_bytes", vector_bytes)
      .def("max_unreadable", [](const SourceHandle& handle) { return handle.source->max_unreadable(); })
      .def("relabelled", [](const SourceHandle& handle, nb::handle labels, const Codes& label_codes, nb::handle groups,
                            const Codes& group_codes, double max_unreadable) {
        RowFacts rows{.labels = decoded(labels, label_codes),
                      .groups = decoded(groups, group_codes),
                      .max_unreadable = max_unreadable};
        return SourceHandle{relabelled_source(handle.source, std::move(rows))};
      });
  module.def("normalized_label", [](nb::handle label) { return python_text(typed_label(native_text(label))); });
  module.def("read_rows", read_rows);
}

}  // namespace hfm::python
