#include "hfm/python/binding.h"

#include "hfm/base/json.h"
#include "hfm/base/stopwatch.h"
#include "hfm/files/resource_limits.h"

namespace hfm::python {
namespace {

/// Asking Python takes its lock, for which a busy interpreter makes a thread wait.
constexpr double kSecondsBetweenChecks = 0.1;

/// Calls the functions of `hfm._reporting`. An exception in one, such as Ctrl-C, cannot pass through the work that is
/// reporting, so it ends the call at the next check.
class PythonLog final : public Log, public std::enable_shared_from_this<PythonLog> {
 public:
  void note(std::string_view line) override { report("note", line); }
  void warn(std::string_view line) override { report("warn", line); }

  ProgressBar start_progress(const std::string& title, size_t total, size_t /*done*/) override {
    return [bar = std::make_shared<Bar>(shared_from_this(), title, total)](size_t done) { bar->show(done); };
  }

  /// On the calling thread. Once it is true, Python's error is set.
  bool interrupted() {
    if (raised_ || since_check_.seconds() < kSecondsBetweenChecks) return raised_;
    const nb::gil_scoped_acquire gil;
    since_check_ = {};
    return raised_ = restore_error() || PyErr_CheckSignals() != 0;
  }

  /// Sets Python's error, if reporting raised one.
  bool restore_error() {
    if (!error_) return false;
    error_->restore();
    error_.reset();
    return true;
  }

 private:
  class Bar {
   public:
    Bar(std::shared_ptr<PythonLog> log, std::string title, size_t total)
        : log_(std::move(log)), title_(std::move(title)), total_(total) {}
    Bar(const Bar&) = delete;
    Bar& operator=(const Bar&) = delete;
    ~Bar() {
      if (!shown_.is_valid()) return;
      log_->in_python([&](nb::handle /*reporting*/) { std::exchange(shown_, {}).attr("close")(); });
    }

    void show(size_t done) {
      if (clock_.seconds() < next_report_) return;
      next_report_ = clock_.seconds() + kSecondsBetweenChecks;
      log_->in_python([&](nb::handle reporting) {
        if (!shown_.is_valid()) shown_ = reporting.attr("progress_bar")(title_, total_, done);
        reporting.attr("advance")(shown_, done);
      });
    }

   private:
    std::shared_ptr<PythonLog> log_;
    std::string title_;
    size_t total_;
    Stopwatch clock_;
    double next_report_ = 1;
    nb::object shown_;
  };

  template <class Work>
  void in_python(const Work& work) {
    const nb::gil_scoped_acquire gil;
    const nb::error_scope earlier_error;
    try {
      work(nb::module_::import_("hfm._reporting"));
    } catch (nb::python_error& error) {
      error_.emplace(std::move(error));
    }
  }

  void report(const char* function, std::string_view line) {
    in_python([&](nb::handle reporting) { reporting.attr(function)(python_text(line)); });
  }

  Stopwatch since_check_;
  bool raised_ = false;
  std::optional<nb::python_error> error_;  ///< Python's lock guards it.
};

}  // namespace

Context python_context(int threads) {
  static const MemoryLimit memory = memory_limit();
  const auto log = std::make_shared<PythonLog>();
  return {.threads = threads, .memory = memory, .log = log, .cancelled = [log] { return log->interrupted(); }};
}

void raise_reporting_error(const Context& context) {
  if (static_cast<PythonLog&>(*context.log).restore_error()) throw nb::python_error();
}

nb::str python_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "surrogateescape"));
}

nb::list python_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(python_text(text));
  return list;
}

std::string native_text(nb::handle text) {
  const auto bytes = nb::cast<nb::bytes>(nb::isinstance<nb::str>(text) ? text.attr("encode")("utf-8", "surrogateescape")
                                                                       : nb::borrow(text));
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> native_texts(nb::handle texts) {
  std::vector<std::string> all;
  for (const nb::handle text : texts) all.push_back(native_text(text));
  return all;
}

nb::object python_json(const nlohmann::ordered_json& json) {
  return nb::module_::import_("json").attr("loads")(json_text(json));
}

}  // namespace hfm::python
