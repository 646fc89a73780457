#include "hfm/audit/audit.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/audit/alignment.h"
#include "hfm/audit/picture_copies.h"
#include "hfm/data/survey.h"
#include "hfm/data/vector_source.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// `rows` has the source's `own` first, and then those of the other split.
void record_copies(const CopyLinks& found, const ItemRows& rows, size_t own, AuditResult& result) {
  CopyLists lists = list_copies(found, rows.items.size(), own);
  for (std::vector<Copy>* list : {&lists.duplicates, &lists.leaks}) {
    for (Copy& pair : *list) pair = {rows.items[pair.item], rows.items[pair.other], pair.distance, pair.group};
  }
  result.duplicates = std::move(lists.duplicates);
  result.leaks = std::move(lists.leaks);
}

void count_against(const Source& against, const ItemRows& both, AuditResult& result) {
  result.against_count = {against.size() - both.unreadable.size(), both.unreadable.size()};
}

/// Finds the copies and the blank and unreadable images, and returns the readable ones.
std::vector<size_t> audit_pictures(Stages& stages, const Source& source, const SharedSource& against,
                                   AuditResult& result) {
  ItemRows sketches;
  sketches.bytes.reserve((source.size() + (against ? against->size() : 0)) * kSketchBytes);
  read_sketches(stages, source, result.input, sketches);
  std::vector<size_t> readable = sketches.items;
  for (const auto& [item, reason] : sketches.unreadable) {
    result.outliers[item] = {item, Outlier::Kind::unreadable, NAN, reason};
  }
  for (size_t row = 0; row < readable.size(); ++row) {
    if (is_blank(sketches.rows().row(row))) result.outliers[readable[row]].kind = Outlier::Kind::blank;
  }
  if (against) {
    read_sketches(stages, *against, result.input, sketches);
    count_against(*against, sketches, result);
  }
  record_copies(picture_copies(stages, sketches.rows()), sketches, readable.size(), result);
  return readable;
}

void audit_vectors(Stages& stages, const Embedding& embedding, ItemRows& rows, const NeighbourGraph& graph,
                   const SharedSource& against, AuditResult& result) {
  const size_t own = rows.items.size();
  if (!against) return record_copies(vector_copies(rows.rows(), graph), rows, own, result);
  embedding.read(stages, against, rows);
  count_against(*against, rows, result);
  record_copies(vector_copies(rows.rows(), neighbour_graph(stages, rows.rows())), rows, own, result);
  rows.items.resize(own);
}

/// Of the rows, by their copies, and if wanted by the source's group names.
Groups row_groups(const ItemRows& rows, std::span<const Copy> duplicates, std::span<const std::string> names = {}) {
  const auto row_of = [&rows](size_t item) {
    const auto found = std::ranges::lower_bound(rows.items, item);
    return found != rows.items.end() && *found == item ? size_t(found - rows.items.begin()) : SIZE_MAX;
  };
  std::vector<Copy> links;
  for (const Copy& pair : duplicates) {
    const size_t one = row_of(pair.item), other = row_of(pair.other);
    if (std::max(one, other) < rows.items.size()) links.push_back({one, other});
  }
  return copy_groups(links, rows.items.size(), names);
}

/// An outlier's score is far out by Tukey's rule, among those of the whole set and among those of its class.
/// Items of another kind stand out most by their features' length, so the distances get the `lengths` back.
void score_outliers(const ItemRows& rows, std::span<const float> lengths, const NeighbourGraph& graph,
                    const Classes& classes, AuditResult& result) {
  constexpr size_t kNearest = 5, kLeastInClass = 20;
  const Groups copies = row_groups(rows, result.duplicates);
  const auto with_lengths = [&](size_t row, size_t other, double chord) {
    if (lengths.empty()) return chord;
    const double one = lengths[row], two = lengths[other];
    return std::sqrt((one - two) * (one - two) + one * two * chord * chord);
  };
  std::vector<double> scores(rows.items.size());
  std::map<int, std::vector<double>> of_class;
  for (size_t row = 0; row < scores.size(); ++row) {
    size_t count = 0;
    for (const auto& [other, distance] : graph.of(row)) {
      if (copies.of_item[other] != copies.of_item[row] && count < kNearest) {
        scores[row] += (with_lengths(row, other, distance) - scores[row]) / double(++count);
      }
    }
    of_class[classes.of_item[row]].push_back(scores[row]);
  }
  const auto fence = [](std::vector<double> values, double ranges) {
    std::ranges::sort(values);
    const double lower = values[values.size() / 4], upper = values[values.size() * 3 / 4];
    return upper + ranges * std::max(upper - lower, upper / 50);
  };
  std::map<int, double> fences;
  const double of_all = fence(scores, 1.5), far_out = fence(scores, 3);
  for (const auto& [label, values] : of_class) {
    fences[label] = values.size() < kLeastInClass ? far_out : std::max(of_all, fence(values, 3));
  }
  for (size_t row = 0; row < scores.size(); ++row) {
    Outlier& each = result.outliers[rows.items[row]];
    each.score = scores[row];
    if (!each.flagged() && each.score > fences[classes.of_item[row]]) each.kind = Outlier::Kind::outlier;
  }
  std::ranges::stable_sort(result.outliers, {}, [](const Outlier& each) {
    return std::pair(each.kind, std::isnan(each.score) ? 0 : -each.score);
  });
}

void audit_labels(Stages& stages, const Source& source, const ItemRows& rows, const NeighbourGraph& graph,
                  const Classes& classes, uint64_t seed, AuditResult& result) {
  const Groups groups = row_groups(rows, result.duplicates, group_names(source, rows.items));
  // One rank fits, since sums of floats over several would depend on their number.
  result.labels = stages.run<LabelVerdict>("judging labels", 1, 1, [&](Range /*all*/) {
    return judge_labels(stages.context().alone().silent(), rows.rows(), classes, groups, graph, seed);
  });
  for (LabelVerdict& verdict : result.labels) verdict.item = rows.items[verdict.item];
  std::ranges::stable_sort(result.labels, std::greater(), &LabelVerdict::suspicion);
  const auto unjudged = size_t(std::ranges::count(result.labels, -1.F, &LabelVerdict::suspicion));
  if (unjudged > 0 && classes.names.size() > 1) {
    stages.context().note(
        fmt::format("labels that cannot be judged, since their class has a single item or group: {}, such as '{}'",
                    unjudged, source.label(result.labels.back().item)));
  }
}

AnndResult embedded_annd(Stages& stages, const Source& source, const ItemRows& rows, uint64_t seed) {
  constexpr int kMostQueries = 4000;
  RowFacts facts;
  for (const size_t item : rows.items) facts.labels.push_back(source.label(item));
  const auto* values = reinterpret_cast<const float*>(rows.bytes.data());
  const Points points(
      array_vectors(ArrayReader::in_memory(source.name(), values, {rows.items.size(), rows.length}), std::move(facts)));
  return annd(stages.context().silent(), points,
              {.settings = {.exact_up_to = 1000, .sample = kMostQueries}, .seed = seed, .side = stages.next()});
}

AuditResult run_audit(const Context& context, const SharedSource& source, const AuditOptions& options) {
  const bool images = source->vectors() == nullptr;
  if (options.against && images != (options.against->vectors() == nullptr)) {
    refuse("{} and {} must both hold images, or both vectors", source->name(), options.against->name());
  }
  Stages stages(context, options.side);
  const Embedding embedding(context, source, options.features, options.seed);
  AuditResult result{.measured_with = embedding.description()};
  for (size_t item = 0; item < source->size(); ++item) result.outliers.push_back({item});
  std::vector<size_t> readable = indices_in({0, source->size()});
  if (images) {
    result.input = *embedding.extractor().image_input();
    describe_mapping(context, result.input);
    readable = audit_pictures(stages, *source, options.against, result);
  }

  ItemRows rows;
  const std::vector<float> lengths = embedding.read(stages, images ? subset_source(source, readable) : source, rows);
  for (size_t& item : rows.items) item = readable[item];
  for (const auto& [place, reason] : rows.unreadable) {
    result.outliers[readable[place]] = {readable[place], Outlier::Kind::unreadable, NAN, reason};
  }
  result.count = {rows.items.size(), source->size() - rows.items.size()};
  const NeighbourGraph graph = neighbour_graph(stages, rows.rows());
  if (!images) audit_vectors(stages, embedding, rows, graph, options.against, result);

  const Classes classes = classes_of(rows.items.size(), [&](size_t row) { return source->label(rows.items[row]); });
  result.classes = classes.names;
  score_outliers(rows, lengths, graph, classes, result);
  audit_labels(stages, *source, rows, graph, classes, options.seed, result);
  if (classes.names.size() > 1) result.annd = embedded_annd(stages, *source, rows, options.seed);
  return result;
}

template <class Key>
size_t count_different(std::span<const Copy> pairs, std::initializer_list<Key> keys) {
  std::set<size_t> seen;
  for (const Copy& pair : pairs) {
    for (const Key key : keys) seen.insert(pair.*key);
  }
  return seen.size();
}

}  // namespace

std::string Outlier::kind_name() const { return std::array{"unreadable", "blank", "outlier", ""}.at(size_t(kind)); }

size_t AuditResult::flagged_labels() const { return size_t(std::ranges::count_if(labels, &LabelVerdict::flagged)); }
size_t AuditResult::duplicate_groups() const { return count_different(duplicates, {&Copy::group}); }
size_t AuditResult::leaked_items() const { return count_different(leaks, {&Copy::item}); }
size_t AuditResult::count_of(Outlier::Kind kind) const {
  return size_t(std::ranges::count(outliers, kind, &Outlier::kind));
}

size_t AuditResult::surplus_copies() const {
  return count_different(duplicates, {&Copy::item, &Copy::other}) - duplicate_groups();
}

nlohmann::ordered_json AuditResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all.update({{"classes", classes.size()},
              {"labelled", labels.size()},
              {"flagged_labels", flagged_labels()},
              {"duplicates", surplus_copies()},
              {"duplicate_groups", duplicate_groups()},
              {"outliers", count_of(Outlier::Kind::outlier)},
              {"blank", count_of(Outlier::Kind::blank)}});
  if (against_count) {
    all.update({{"leaks", leaked_items()},
                {"against_images", against_count->images},
                {"against_unreadable", against_count->unreadable}});
  }
  if (annd) all.update({{"annd", annd->annd.value}, {"annd_low", annd->annd.low}, {"annd_high", annd->annd.high}});
  return all;
}

AuditResult audit(const Context& context, const SharedSource& source, const AuditOptions& options) {
  return run_in(context, [&] { return run_audit(context, source, options); });
}

}  // namespace hfm
