#pragma once

#include <fmt/format.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace hfm {

/// Wrong usage or unusable input. The message is one line that names the file or setting, and the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A signal asked the work to stop, and what was finished is saved.
struct Stopped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws an InputError.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws an error that is not the user's doing, such as a full disk.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

/// An error as a value, which can travel between ranks.
struct Failure {
  static constexpr int kOther = 1, kInput = 2, kStopped = 75;

  int status = 0;  ///< The exit status; 0 means that nothing failed.
  std::string message;

  /// The exception that is being handled.
  static Failure current();
  /// Throws the same kind of exception again, if anything failed.
  void raise() const;
  explicit operator bool() const { return status != 0; }
};

}  // namespace hfm
