#pragma once

#include <functional>

#include "hfm/files/files.h"

namespace hfm {

/// While it lives, `check` is called just before any AtomicFile of this process takes a name in `folder`, and may
/// refuse. An output is thus guarded whichever writer makes it.
class RenameCheck {
 public:
  /// `finished` holds the new content. Calls never overlap.
  using Check = std::function<void(const Path& target, const Path& finished)>;

  RenameCheck(const Path& folder, Check check);
  ~RenameCheck();
  RenameCheck(const RenameCheck&) = delete;
  RenameCheck& operator=(const RenameCheck&) = delete;

  static void run_all(const Path& target, const Path& finished);

 private:
  Path folder_;
  Check check_;
};

}  // namespace hfm
