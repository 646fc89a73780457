#include "hfm/detect/kernel_head.h"

#include "hfm/heads/arrays.h"

namespace hfm {
namespace {

float kernel_width(const Bundle& bundle, const std::string& name) {
  const float width = finite_values(bundle, name, {1})[0];
  if (width <= 0) refuse("{} is not positive", name);
  return width;
}

}  // namespace

void KernelHead::save(const Features& centres, float width, const LinearFunctions& functions, const std::string& name,
                      Bundle& bundle) {
  bundle.arrays[name + "-centres"] = array_of(centres);
  bundle.arrays[name + "-width"] = Array::of(&width, {1});
  bundle.arrays[name + "-weights"] = Array::of(functions.weights.data(), {functions.bias.size(), centres.rows});
  bundle.arrays[name + "-bias"] = Array::of(functions.bias.data(), {functions.bias.size()});
}

bool KernelHead::is_in(const Bundle& bundle, const std::string& name) {
  return bundle.arrays.contains(name + "-centres");
}

KernelHead::KernelHead(const Bundle& bundle, const std::string& name, const FeatureSpace& space, size_t outputs)
    : map_(checked_rows(bundle, name + "-centres", space), kernel_width(bundle, name + "-width")) {
  const std::span<const float> weights = finite_values(bundle, name + "-weights", {outputs, map_.size()});
  weights_ = PackedRows({weights.data(), Element::float32, outputs, map_.size()});
  const std::span<const float> bias = finite_values(bundle, name + "-bias", {outputs});
  bias_.assign(bias.begin(), bias.end());
}

std::vector<float> KernelHead::operator()(const Features& rows) const {
  std::vector<float> values(rows.rows * outputs());
  product_matrix(Product::dot, rows_of(map_(rows)), weights_, values.data());
  for (size_t place = 0; place < values.size(); ++place) values[place] += bias_[place % outputs()];
  return values;
}

}  // namespace hfm
