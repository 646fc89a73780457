#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// Where images or vectors are, and how they get their labels.
struct SourceOptions {
  std::vector<std::string> paths;  ///< Folders, images, archives, a list, a table, an array or extracted features.
  std::string labels;              ///< A file of labels, which replace the source's own.
  std::string path_column, label_column, root;  ///< For lists and tables; empty ones are found.
  std::string label_pattern, group_pattern;     ///< Regular expressions whose first group is taken from the path.
  double max_unreadable = 0.01;                 ///< A larger share of unreadable images fails the run.
  /// Takes the fingerprint from every byte, so that it survives copying. Otherwise it is from names, sizes and times.
  bool fingerprint_content = false;
  std::vector<std::string> ignored_columns;  ///< Of a table of numbers, by name or number.
  /// What a model was trained on, if that was vectors. It tells which columns of a table are the features, and with it
  /// the rows of any array are vectors.
  std::optional<VectorFormat> expected;
  bool uses_labels = true;  ///< False for clutter and the like, whose classes are not worth telling.
  /// Whether the options above serve other sources too, as in a job. Otherwise one that has no effect is refused.
  bool shares_options = false;
};

/// Lists a source, whose braces and globs are expanded, and describes it to the context. Collective. Refuses one that
/// is missing or holds nothing.
SharedSource open_source(const Context& context, const SourceOptions& options);

/// Reads "none", "synthetic" or the path of photographs into `settings`, and returns the photographs. An empty value
/// changes nothing. Collective.
SharedSource choose_clutter(const Context& context, const std::string& value, ViewSettings& settings);

}  // namespace hfm
