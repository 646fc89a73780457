#pragma once

#include <regex>
#include <string>

#include "hfm/parallel/context.h"

namespace hfm {

/// Takes a label or a group from an id.
class IdPattern {
 public:
  /// `field` is "label" or "group". An empty `pattern` changes nothing.
  IdPattern(std::string field, std::string pattern);

  explicit operator bool() const { return !pattern_.empty(); }
  void apply(const std::string& id, std::string& value) const;
  /// Says what it gave, which was nothing for `missed` of the ids. Refuses a pattern that missed all.
  void report(const Context& context, size_t missed, size_t ids, const std::string& source,
              const std::string& first_id) const;

 private:
  std::string field_, pattern_;
  std::regex regex_;
};

}  // namespace hfm
