#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hfm/parallel/context.h"
#include "hfm/sweep/experiment.h"
#include "hfm/sweep/job.h"

namespace hfm {

/// One combination of a job's settings, checked and with its data open.
struct Setup {
  Choices choices;
  const TaskKind* kind = nullptr;
  std::unique_ptr<Experiment> experiment;
  std::string recipe_json, own_json;  ///< All settings: the model's, and those of the kind's own sections.
  std::map<std::string, std::string> fingerprints;
  std::string network_key;  ///< The same for setups that learn the same network from the same data.
  double cost = 0;
};

struct SweepCell {
  size_t setup = 0;
  uint64_t seed = 1;
  int fold = 0;
  std::string key;  ///< A digest of the settings, the seed and the content of the inputs. It names the saved result.
};

struct Plan {
  Job job;
  std::vector<Setup> setups;
  std::vector<SweepCell> cells;      ///< In the order of the job's combinations, then of seeds and folds.
  std::vector<std::string> columns;  ///< The keys of all choices.
  bool has_folds = false;

  /// Such as "layer2.planes=16, head.kind=ldf, seed=2".
  std::string name(const SweepCell& cell) const;
  /// The cells at these indices, each key once, in the order in which `workers` should take them: long ones first,
  /// and neighbours from different networks, so that the workers do not all learn the same one.
  std::vector<size_t> work_order(const std::vector<size_t>& indices, size_t workers) const;
  /// For each of these cells a number, from 0 in order of appearance, that it shares with those of the same network.
  std::vector<size_t> families(const std::vector<size_t>& indices) const;
  /// Divides the cells among the tasks of an array. It depends on the plan alone, not on what is done.
  std::vector<std::vector<size_t>> shards(size_t count) const;
};

/// Checks every combination and opens all data. With a `limit` above 0 it keeps that many cells, spread evenly.
/// Collective.
Plan make_plan(const Context& context, Job job, size_t limit = 0);

}  // namespace hfm
