#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/image/image.h"
#include "hfm/pretrained/network_plan.h"
#include "hfm/pretrained/runtime.h"

namespace hfm {

/// An image network in ONNX, with all that is needed to feed it and read it. Any thread may use it.
class PretrainedNetwork {
 public:
  static constexpr uint64_t kMostBytes = uint64_t{2} << 30;  ///< The limit of ONNX itself.

  /// `changes` are to the settings in `[pretrained]`. The network is compiled at once, to learn its output.
  PretrainedNetwork(std::string name, std::string onnx, const std::vector<Assignment>& changes, SharedRuntime runtime);
  /// From a model's members. The runtime, which may be null, is not needed before `check` or `embed`.
  PretrainedNetwork(Bundle members, SharedRuntime runtime);

  /// Its own name if the file records one.
  const std::string& name() const { return name_; }
  const NetworkPlan& plan() const { return plan_; }
  size_t features() const { return features_; }
  /// "float32" or "bfloat16". One that was stored with the latter gets the former where the processor lacks it.
  std::string precision() const;
  /// Its name, sizes and precision, for people.
  std::string description() const;
  /// Changes whenever the embeddings would, with the precision too.
  const std::string& fingerprint() const { return fingerprint_; }
  void save(Bundle& bundle) const;

  /// Refuses if it cannot be run here.
  void check() const;
  /// Takes an image of any size, with the plan's planes. An embedding depends on nothing but its image: each is
  /// computed alone, on the calling thread.
  void embed(const Image& image, float* out) const;

 private:
  void make_plan(const OnnxOutline& outline, const std::vector<Assignment>& changes);
  /// Compiles another if all are in use.
  std::unique_ptr<CompiledNetwork> borrow() const;
  void give_back(std::unique_ptr<CompiledNetwork> compiled) const;

  std::string name_, onnx_, fingerprint_;
  SharedRuntime runtime_;
  NetworkPlan plan_;
  size_t features_ = 0;
  mutable std::mutex guard_;
  mutable std::vector<std::unique_ptr<CompiledNetwork>> idle_;
};

using SharedPretrained = std::shared_ptr<const PretrainedNetwork>;

}  // namespace hfm
