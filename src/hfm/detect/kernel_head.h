#pragma once

#include <string>
#include <vector>

#include "hfm/heads/kernel_map.h"
#include "hfm/heads/linear.h"

namespace hfm {

/// Linear functions of a kernel map, as a detector stores and runs them. Any thread may use it.
class KernelHead {
 public:
  /// Adds the arrays `NAME-centres`, `NAME-width`, `NAME-weights` and `NAME-bias`.
  static void save(const Features& centres, float width, const LinearFunctions& functions, const std::string& name,
                   Bundle& bundle);
  static bool is_in(const Bundle& bundle, const std::string& name);
  /// Refuses arrays that do not suit `space` and `outputs`.
  KernelHead(const Bundle& bundle, const std::string& name, const FeatureSpace& space, size_t outputs);

  size_t outputs() const { return bias_.size(); }
  /// Rows × outputs.
  std::vector<float> operator()(const Features& rows) const;

 private:
  KernelMap map_;
  PackedRows weights_;
  std::vector<float> bias_;
};

}  // namespace hfm
