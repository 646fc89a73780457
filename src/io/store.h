#pragma once

#include <optional>
#include <string>

#include "io/array.h"

namespace hfm {

/// Results of training stages, kept under a digest of their settings and inputs. It may forget any of them.
/// Its methods are local to a rank, so ranks may see different answers.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  virtual std::optional<Bundle> find(const std::string& key) = 0;
  virtual void keep(const std::string& key, const Bundle& value) = 0;
};

}  // namespace hfm
