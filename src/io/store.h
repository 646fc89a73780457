#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/array.h"

namespace hfm {

/// Results of training stages, kept under a digest of their settings and inputs. It may forget any of them.
/// Its methods are local to a rank, so ranks may see different answers. Any thread may call them.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Null if the key is not there.
  virtual std::shared_ptr<const Bundle> find(const std::string& key) = 0;
  virtual void share(const std::string& key, std::shared_ptr<const Bundle> value) = 0;
  void keep(const std::string& key, Bundle value) { share(key, std::make_shared<const Bundle>(std::move(value))); }
};

/// A store in memory and in a folder, which any number of processes may share. Each forgets what was used longest ago
/// once it passes its limit in bytes. A stage that is quicker to compute than to write stays in memory only.
std::unique_ptr<Store> bounded_store(Path folder, uint64_t folder_limit, uint64_t memory_limit);

}  // namespace hfm
