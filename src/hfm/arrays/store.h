#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "hfm/arrays/array.h"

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
  /// While it lives, others who reserve its key wait, and then find the result. It may be null.
  using Reservation = std::shared_ptr<const void>;
  /// Waits for whoever is computing `key`, or until `cancelled`, which may be empty, returns true.
  virtual Reservation reserve(const std::string& /*key*/, const std::function<bool()>& /*cancelled*/) {
    return nullptr;
  }
  /// The state of an unfinished loop. Unlike a stage it is replaced by a later one, and is of use only to another run.
  virtual void save_progress(const std::string& /*key*/, const Bundle& /*state*/) {}
  virtual std::optional<Bundle> load_progress(const std::string& /*key*/) { return std::nullopt; }
  void keep(const std::string& key, Bundle value) { share(key, std::make_shared<const Bundle>(std::move(value))); }
};

}  // namespace hfm
