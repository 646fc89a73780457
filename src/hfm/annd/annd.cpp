#include "hfm/annd/annd.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/annd/scan.h"
#include "hfm/base/random.h"
#include "hfm/base/stopwatch.h"
#include "hfm/base/text.h"
#include "hfm/parallel/pieces.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The labels take the lowest bits of each distance, which must still hold the sums of the longest rows of pixels.
constexpr size_t kMostAnndClasses = size_t{1} << 20;

std::vector<size_t> labelled_indices(const Points& points) {
  std::vector<size_t> labelled;
  for (size_t index = 0; index < points.size(); ++index) {
    if (!points.label(index).empty()) labelled.push_back(index);
  }
  if (labelled.empty()) {
    refuse("{}: has no labels; give them as folders, with `labels` or with `label_pattern`", points.name());
  }
  return labelled;
}

/// Refuses a single class.
Classes classes_at(const Points& points, const std::vector<size_t>& indices) {
  Classes classes = classes_of(indices.size(), [&](size_t place) { return points.label(indices[place]); });
  if (classes.names.size() < 2) {
    refuse("{}: all points are of one class ('{:.60}'), and ANND needs two", points.name(), joined(classes.names, ""));
  }
  if (classes.names.size() > kMostAnndClasses) {
    refuse("{}: {} classes, but the limit is {}", points.name(), classes.names.size(), kMostAnndClasses);
  }
  return classes;
}

/// The group of each point, numbered; empty if no two points share one.
std::vector<int> groups_at(const Context& context, const Points& points, const std::vector<size_t>& indices) {
  Classes groups = classes_of(indices.size(), [&](size_t place) { return points.source().group(indices[place]); });
  const size_t grouped = indices.size() - size_t(std::ranges::count(groups.of_item, -1));
  if (grouped == groups.names.size()) return {};
  if (groups.names.size() == 1 && grouped == indices.size()) {
    refuse("{}: all points are of one group ('{:.60}'), so none has a neighbour", points.name(), groups.names[0]);
  }
  std::map<std::string, int> group_of_class;
  bool spans_groups = grouped < indices.size();
  for (size_t place = 0; !spans_groups && place < indices.size(); ++place) {
    const int group = groups.of_item[place];
    spans_groups = group_of_class.try_emplace(points.label(indices[place]), group).first->second != group;
  }
  if (!spans_groups) {
    refuse("{}: each class lies in one group, such as '{:.60}', so no point has a neighbour of its own class",
           points.name(), groups.names[0]);
  }
  context.describe_input(
      "groups", fmt::format("{} points are in {}, and a point's own group is left out of its neighbours.", grouped,
                            counted(groups.names.size(), "group")));
  return std::move(groups.of_item);
}

/// A class of one point is allowed, but among larger ones it is often a misspelt label.
void note_lone_labels(const Context& context, const Points& points, const AnndResult& result) {
  std::vector<std::string> lone;
  for (size_t label = 0; label < result.labels.size(); ++label) {
    if (result.class_sizes[label] == 1) lone.push_back(fmt::format("'{:.40}'", result.labels[label]));
  }
  if (lone.empty() || lone.size() > 10) return;
  context.note(
      fmt::format("{}: only one point is labelled {}; check the spelling", points.name(), joined(lone, " or ")));
}

/// Every block passes every rank of a team, so small teams send less for the same work. Each holds the whole set.
int ranks_in_a_team(const Points& points) {
  constexpr double kShareBytes = 1e9;
  const double bytes = double(points.size()) * double(points.dimensions() * element_bytes(points.element()));
  return std::max(4, int(std::ceil(bytes / kShareBytes)));
}

size_t neighbours_to_rank(const ClassCounts& class_counts, const AnndSettings& settings, bool sampled) {
  if (settings.tolerance == 0 || class_counts.points() <= size_t(settings.exact_up_to)) return class_counts.points();
  // The bounds widen a sample's interval, so they are kept tighter there.
  return class_counts.neighbours_for(sampled ? settings.tolerance / 2 : settings.tolerance);
}

/// The places of the queries, in an order that gives each batch of them an even part of every rank's share.
std::vector<size_t> interleaved(const std::vector<size_t>& places, size_t batches) {
  std::vector<size_t> order;
  for (size_t first = 0; first < batches; ++first) {
    for (size_t i = first; i < places.size(); i += batches) order.push_back(places[i]);
  }
  return order;
}

ScanTotals scan_queries(const Context& context, NeighbourScan& scan, const std::vector<size_t>& places,
                        PieceWork work) {
  work.items = places.size();
  work.piece_size = scan.batch_size(places.size());
  const size_t batches = divide_up(work.items, work.piece_size);
  const std::vector<size_t> order = interleaved(places, batches);

  // One batch of a huge set can take minutes, which is too long to wait for a first estimate.
  bool first_batch = true;
  work.compute = [&](const Piece& piece, const Context& team) {
    const Stopwatch clock;
    const size_t rounds = divide_up(batches - piece.index, size_t(context.group.size() / team.group.size()));
    std::string result = scan.scan(std::span(order).subspan(piece.items.begin, piece.items.size()), [&](double done) {
      if (!first_batch || clock.seconds() < 2 || done == 0) return;
      context.note(
          fmt::format("{}: about {} left", work.title, duration_text(clock.seconds() * (double(rounds) / done - 1))));
      first_batch = false;
    });
    first_batch = false;
    return result;
  };
  ScanTotals totals = scan.no_totals();
  work.collect = [&](const Piece& /*piece*/, const std::string& result) { NeighbourScan::add(result, totals); };
  run_pieces(context, work);
  std::ranges::sort(totals.queries, {}, &QueryResult::place);
  return totals;
}

void summarize(const ScanTotals& totals, const ClassCounts& class_counts, const std::vector<int64_t>& labels,
               AnndResult& result) {
  const size_t classes = result.labels.size();
  std::vector<Estimate> hardness;
  std::vector<size_t> queries_of_class(classes);
  for (const QueryResult& query : totals.queries) {
    hardness.push_back(query.hardness);
    ++queries_of_class[size_t(labels[query.place])];
  }
  result.annd = mean_hardness(hardness, class_counts.points());
  if (result.kind == AnndResult::Kind::bounded) {
    // Classes that lie apart meet a bound exactly, and rounding must not carry them past it.
    result.annd.low -= 1e-12;
    result.annd.high += 1e-12;
  }

  const auto queries = double(result.queries);
  std::vector<double> agreement;
  for (const int64_t sum : totals.agreement) agreement.push_back(double(sum) / kShareUnit / queries);
  const size_t classmates =
      std::inner_product(queries_of_class.begin(), queries_of_class.end(), result.class_sizes.begin(), size_t{0});
  result.cag = class_counts.cag(agreement, double(classmates) / queries / double(class_counts.points()));

  for (size_t cell = 0; cell < totals.confusion.size(); ++cell) {
    const size_t count = queries_of_class[cell / classes];
    result.confusion.push_back(count > 0 ? double(totals.confusion[cell]) / kShareUnit / double(count) : NAN);
  }
}

std::vector<Hardness> hardest_first(const ScanTotals& totals, const PointShare& share) {
  std::vector<Hardness> list;
  for (const QueryResult& query : totals.queries) {
    list.push_back({share.indices()[query.place], query.hardness.value, share.indices()[query.nearest_other],
                    share.space().distance(query.squared_distance)});
  }
  std::ranges::stable_sort(list, std::greater(), &Hardness::value);
  return list;
}

AnndResult measure_annd(const Context& context, const Points& points, const AnndOptions& options) {
  const AnndSettings& settings = options.settings;
  if (settings.sample == 1) refuse("a sample of one point has no interval; take at least 2");
  if (points.dimensions() == 0) refuse("{}: the points have no features", points.name());
  refuse_parts_as_classes(points.source());
  const std::vector<size_t> labelled = labelled_indices(points);
  Classes classes = classes_at(points, labelled);

  const int team_size = ranks_in_a_team(points);
  const Context team = context.with_group(team_of(context.group, team_size));
  std::optional<PointShare> share;
  context.group.together([&] { share.emplace(team, points, labelled, settings); });

  AnndResult result{.dimensions = points.dimensions(), .unlabelled = points.size() - labelled.size()};
  if (result.unlabelled > 0)
    context.note(fmt::format("{}: {} points have no label, and are left out", points.name(), result.unlabelled));
  if (points.images() != nullptr) {
    context.group.on_root(
        [&] { account_for_unreadable(context, *points.images(), share->unreadable(), options.side); });
    result.count = ImageCount{share->indices().size(), share->unreadable().size()};
  }
  if (!share->unreadable().empty()) classes = classes_at(points, share->indices());
  const std::vector<int64_t> labels(classes.of_item.begin(), classes.of_item.end());
  result.labels = std::move(classes.names);
  result.class_sizes.resize(result.labels.size());
  for (const int64_t label : labels) ++result.class_sizes[size_t(label)];
  note_lone_labels(context, points, result);

  const ClassCounts class_counts(result.class_sizes);
  result.points = class_counts.points();
  result.chance = class_counts.chance();
  const bool sampled = settings.sample > 0 && size_t(settings.sample) < result.points;
  std::vector<size_t> places(sampled ? 0 : result.points);
  std::iota(places.begin(), places.end(), 0);
  if (sampled) places = Random(options.seed, "annd sample").sample(size_t(settings.sample), result.points);
  result.queries = places.size();
  result.neighbours = neighbours_to_rank(class_counts, settings, sampled);
  if (result.neighbours < result.points) result.kind = AnndResult::Kind::bounded;
  if (sampled) result.kind = AnndResult::Kind::sampled;

  const std::vector<int> groups = groups_at(context, points, share->indices());
  NeighbourScan scan(team.group, *share, class_counts, labels, groups, points.dimensions(), result.neighbours,
                     options.details);
  const ScanTotals totals = scan_queries(context, scan, places,
                                         {.title = "ranking neighbours",
                                          .team_size = team_size,
                                          .checkpoint = options.side.checkpoint,
                                          .key = options.side.key});
  context.group.on_root([&] {
    summarize(totals, class_counts, labels, result);
    if (options.details) result.hardness = hardest_first(totals, *share);
  });
  context.group.broadcast(&result.annd, sizeof result.annd, 0);
  return result;
}

}  // namespace

nlohmann::ordered_json AnndResult::measures() const {
  nlohmann::ordered_json all{{"annd", annd.value},      {"low", annd.low},          {"high", annd.high},
                             {"points", points},        {"classes", labels.size()}, {"dimensions", dimensions},
                             {"chance", chance},        {"queries", queries},       {"neighbours", neighbours},
                             {"unlabelled", unlabelled}};
  if (count) all.update(count->measures());
  return all;
}

std::string AnndResult::statement() const {
  if (kind == Kind::exact) return "exact";
  if (kind == Kind::bounded) return fmt::format("guaranteed between {:.6f} and {:.6f}", annd.low, annd.high);
  return fmt::format("95% interval {:.6f} to {:.6f}, from {} query points", annd.low, annd.high, queries);
}

AnndResult annd(const Context& context, const Points& points, const AnndOptions& options) {
  return run_in(context, [&] { return measure_annd(context, points, options); });
}

}  // namespace hfm
