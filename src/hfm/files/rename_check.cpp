#include "hfm/files/rename_check.h"

#include <mutex>
#include <utility>
#include <vector>

namespace hfm {
namespace {

/// Recursive, since a check may write a file itself.
std::recursive_mutex checks_guard;
std::vector<const RenameCheck*> live_checks;

Path normal_folder(const Path& folder) { return (std::filesystem::current_path() / folder / "").lexically_normal(); }

}  // namespace

RenameCheck::RenameCheck(const Path& folder, Check check) : folder_(normal_folder(folder)), check_(std::move(check)) {
  const std::scoped_lock lock(checks_guard);
  live_checks.push_back(this);
}

RenameCheck::~RenameCheck() {
  const std::scoped_lock lock(checks_guard);
  std::erase(live_checks, this);
}

void RenameCheck::run_all(const Path& target, const Path& finished) {
  const Path folder = normal_folder(target.parent_path());
  const std::scoped_lock lock(checks_guard);
  for (const RenameCheck* each : live_checks) {
    if (each->folder_ == folder) each->check_(target, finished);
  }
}

}  // namespace hfm
