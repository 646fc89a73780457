#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <thread>

#include "hfm/base/error.h"
#include "hfm/files/files.h"
#include "hfm/mpi/world.h"
#include "hfm/parallel/threads.h"

namespace hfm {

inline Context world_context() { return {.group = mpi_world()}; }

/// Runs `work` as a call of its own, and not on the team of threads that the tests share.
inline void run_apart(const Context& context, const std::function<void()>& work) {
  std::jthread([&] { run_in(context, work); });
}

/// A new folder, the same on every rank, that is removed afterwards.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "hfm-test-XXXXXX").string();
    if (mpi_world().is_root() && ::mkdtemp(name.data()) == nullptr) fail("cannot make {}", name);
    mpi_world().broadcast(name);
    path_ = name;
  }
  ~ScratchFolder() {
    mpi_world().barrier();
    std::error_code ignored;
    if (mpi_world().is_root()) std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

/// The message with which `work` is refused, or "not refused".
template <class Work>
std::string refusal(Work work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "not refused";
}

using testing::HasSubstr;

}  // namespace hfm
