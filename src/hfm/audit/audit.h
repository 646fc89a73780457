#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/annd/annd.h"
#include "hfm/audit/embedding.h"
#include "hfm/audit/label_errors.h"

namespace hfm {

struct Outlier {
  enum class Kind { unreadable, blank, outlier, usual };

  size_t item = 0;
  Kind kind = Kind::usual;
  double score = NAN;  ///< The mean distance to its nearest items that are no copies of it.
  std::string reason;  ///< Why it is unreadable.

  bool flagged() const { return kind != Kind::usual; }
  std::string kind_name() const;
};

struct AuditOptions {
  FeatureChoice features;
  SharedSource against;  ///< Optional: another split, in which copies are sought too.
  uint64_t seed = 1;
  SideOutputs side;
};

/// Items are numbered as in their source. Every rank gets all of it but the ANND's lists.
struct AuditResult {
  ImageCount count;
  std::optional<ImageCount> against_count;
  std::string measured_with;
  InputSettings input;  ///< How the images were read.
  std::vector<std::string> classes;

  std::vector<LabelVerdict> labels;  ///< Every readable item that has a label, the most suspect first.
  std::vector<Copy> duplicates;
  std::vector<Copy> leaks;         ///< `other` is of `AuditOptions::against`.
  std::vector<Outlier> outliers;   ///< Every item: the unreadable, the blank, and then the strangest first.
  std::optional<AnndResult> annd;  ///< Where there are two classes or more.

  size_t flagged_labels() const;
  size_t duplicate_groups() const;
  /// How many items could go if each set of duplicates kept one.
  size_t surplus_copies() const;
  size_t leaked_items() const;
  size_t count_of(Outlier::Kind kind) const;
  /// The counts of the findings, and the ANND. All are single numbers.
  nlohmann::ordered_json measures() const;
};

/// Looks for wrong labels, copies and outliers among images or vectors. Collective.
AuditResult audit(const Context& context, const SharedSource& source, const AuditOptions& options);

}  // namespace hfm
