#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "parallel/group.h"

namespace hfm {

/// A new folder, the same on every rank, that is removed afterwards.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "hfm-test-XXXXXX").string();
    if (Group::world().is_root() && ::mkdtemp(name.data()) == nullptr) fail("cannot make {}", name);
    Group::world().broadcast(name);
    path_ = name;
  }
  ~ScratchFolder() {
    Group::world().barrier();
    std::error_code ignored;
    if (Group::world().is_root()) std::filesystem::remove_all(path_, ignored);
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
