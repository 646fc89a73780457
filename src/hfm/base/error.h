#pragma once

#include <fmt/format.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace hfm {

/// Wrong usage or unusable input. The message is one line that names the file or setting, and the cause.
/// A name in backticks, such as `label_pattern`, is an option of the call, which the command prints as its own.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The call was cancelled. Where it has a checkpoint, what was finished is saved.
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

/// Returns what `work` returns. If it is refused, the message gains the name of the input, unless it begins with it.
template <class Work>
auto naming(const std::string& name, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(name + ":")) throw;
    refuse("{}: {}", name, error.what());
  }
}

}  // namespace hfm
