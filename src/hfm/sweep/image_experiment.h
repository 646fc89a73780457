#pragma once

#include <nlohmann/json_fwd.hpp>

#include "hfm/data/split.h"
#include "hfm/measure/precision_recall.h"
#include "hfm/pretrained/pretrained_network.h"
#include "hfm/sweep/experiment.h"
#include "hfm/synth/clutter.h"
#include "hfm/train/train.h"

namespace hfm {

/// An experiment that learns from one part of some images and is measured on another. It reads `train` and `test`, or
/// a `source` that `[split]` divides, `clutter` and `test_clutter`, and `[test_views]`.
class ImageExperiment : public Experiment {
 public:
  void declare(Settings& settings) override;
  int folds() const override { return divides_ && split_.kind == SplitKind::folds ? split_.folds : 1; }

 protected:
  struct Parts {
    SharedSource train, validation, test;  ///< The validation part may be null.
  };

  /// Unless `divides`, a single source is both learned from and tested. With `test_has_labels` false, the job's
  /// labels are not applied to `test`.
  void open_images(Inputs& inputs, bool divides, bool test_has_labels = true);
  /// Refuses sources with fewer than two classes to learn, or none to test.
  void require_labels(Inputs& inputs) const;
  /// As the job names them: `train` or `source`, and `test`, which is null beside a `source`.
  const SharedSource& source() const { return source_; }
  const SharedSource& test_source() const { return test_; }
  /// Behind a pretrained network the parts are embeddings, with the test views already taken, and `train` is null
  /// unless it is `trained_on`.
  Parts parts(const CellContext& cell, bool trained_on = true) const;
  TrainOptions train_options(const CellContext& cell) const;

  /// For kinds that take `network` in `[data]`: declares `[pretrained]`, and opens the file if one is named.
  void declare_network(Settings& settings) { settings.section("pretrained", pretrained_settings_); }
  void open_network(Inputs& inputs);
  bool has_pretrained() const { return pretrained_ != nullptr; }
  /// The images as the pretrained network embeds them, or as they are if there is none. Null stays null.
  SharedSource embedded(const CellContext& cell, const SharedSource& images) const;

  /// What lies behind the test views. It is not collective.
  Clutter test_clutter(const InputSettings& input, uint64_t seed) const;
  /// The views of a part that `[test_views]` asks for; the part itself if there is no such section.
  SharedSource test_views(const CellContext& cell, const SharedSource& part, const InputSettings& input) const;
  /// Views of the test clutter alone.
  SharedSource empty_views(const CellContext& cell, size_t count, const InputSettings& input) const;

  TrainingData named_data_;
  ViewSettings test_views_ = without_distortion();

 private:
  static ViewSettings without_distortion();
  SharedSource open_clutter(Inputs& inputs, const std::string& name, const std::string& section, ViewSettings& views);
  Groups groups_of(const CellContext& cell, const Source& used) const;
  SharedExtractor pretrained_for(const CellContext& cell) const;
  Parts embedded_parts(const CellContext& cell, const SharedSource& used, const SplitIndices& split,
                       const Parts& images, bool trained_on) const;
  void check_split(Inputs& inputs) const;
  SharedSource stored_views(const CellContext& cell, const Source* part, size_t count,
                            const InputSettings& input) const;

  SplitSettings split_;
  PretrainedSettings pretrained_settings_;
  SharedPretrained pretrained_;
  bool divides_ = false, distorts_ = false;
  SharedSource source_, test_, clutter_, test_clutter_;
};

/// Adds the numbers of a task's `--json`.
void add_measures(CellResult& outcome, const nlohmann::ordered_json& measures);
/// Adds precision against strict and against lenient recall.
void add_precision_curves(CellResult& outcome, const PrecisionRecall& scores);
void add_profiles(CellResult& outcome, const Network& network);

}  // namespace hfm
