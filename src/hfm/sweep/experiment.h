#pragma once

// What a kind of task gives to a sweep. Each kind is one file, and one line in the table in kinds.cpp.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/base/settings.h"
#include "hfm/image/image.h"
#include "hfm/measure/confusion.h"
#include "hfm/model/recipe.h"
#include "hfm/parallel/context.h"
#include "hfm/sweep/inputs.h"

namespace hfm {

/// The report draws the curves of one name in one chart, and averages those of a cell's seeds if their `x` agree.
struct Curve {
  std::string name, x_title, y_title;
  std::vector<double> x, y;
  bool log_x = false;
};

struct Picture {
  std::string caption;
  Image image;
};

/// What a setup learns from, before any split.
struct TrainingData {
  SourceOptions source;
  std::vector<std::string> clutter;  ///< The paths of photographs, if it has any.
  std::string boxes;
  std::string network;                        ///< The path of a pretrained one, if it has any.
  std::vector<std::string> network_settings;  ///< Each as `key=value`.
};

/// What a cell found. It counts on the first of its ranks alone.
struct CellResult {
  /// The columns of results.csv. A measure of the validation part is named `validation_...`.
  std::vector<std::pair<std::string, double>> measures;
  std::vector<Curve> curves;
  std::vector<Picture> pictures;
  std::string trained_settings;  ///< As TOML: those of the cell's model, with all that training chose.
  /// Of a fold's test part. The predictions are rows of CSV: id, truth, label and score.
  Confusion confusion;
  std::string predictions;
};

/// What an experiment is given to compute one cell.
struct CellContext {
  const Context& context;  ///< Of the ranks that share the cell.
  uint64_t seed;
  int fold;  ///< From 0.
  Store& store;
};

/// One combination of a job's settings. The planner assigns them, and then calls `prepare`.
class Experiment {
 public:
  Experiment() = default;
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  virtual ~Experiment() = default;

  /// Declares the kind's own sections, with `settings.section(name, options)`. Other keys go to the recipe.
  virtual void declare(Settings& settings) = 0;
  /// Opens the data, and refuses whatever can be seen to be wrong without doing the work. Collective.
  /// It is called for each of perhaps 10,000 combinations, so it does nothing slow beyond asking `inputs`.
  virtual void prepare(Inputs& inputs) = 0;
  /// Collective. An error must be thrown on all of the cell's ranks.
  virtual CellResult run(const CellContext& cell) const = 0;
  /// Each fold of each seed is a cell.
  virtual int folds() const { return 1; }
  /// A rough guess at a cell's work, in no unit, so that long cells start first.
  virtual double cost() const;

  Recipe recipe;
  std::optional<TrainingData> training_data;  ///< Set by `prepare`, if the task trains models.
  std::vector<Assignment> assignments;        ///< All that the job gave, in order, `preset` among them.

  /// What `prepare` decided that no setting's value shows. It is part of the cell's key.
  std::map<std::string, bool> decisions;

  /// Whether the job gave a key that starts so, such as "test_views.". An answer that changes the work must end up in
  /// a setting or in `decisions`, or cells that differ would be taken for each other.
  bool was_given(std::string_view prefix) const;
};

struct TaskKind {
  std::string name;     ///< The job's `task`.
  std::string measure;  ///< The one that the report draws, and by which it picks the best cell.
  bool lower_is_better = false;
  bool detector = false;  ///< Whether the recipe starts from the preset's detector.
  std::unique_ptr<Experiment> (*make)() = nullptr;
  /// The latest release in which the same settings and data gave other results. It is part of every cell's key.
  std::string changed_in = "0.3.0";
};

/// Refuses an unknown name, saying that it stands at `origin`.
const TaskKind& task_kind(const std::string& name, const std::string& origin);

}  // namespace hfm
