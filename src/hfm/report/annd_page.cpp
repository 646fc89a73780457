#include "hfm/report/annd_page.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "hfm/report/montage.h"
#include "hfm/report/page.h"
#include "hfm/report/pictures.h"

namespace hfm {
namespace {

constexpr size_t kHardestShown = 24;
constexpr size_t kClassesShown = 40;

LineChart cag_chart(const AnndResult& result, bool logarithmic) {
  Series curve{.name = "this set"};
  Series random{.name = "random labels", .dashed = true};
  const auto points = double(result.points);
  const double start = result.cag.front().accuracy.value;
  double next_size = 0;
  for (const auto& [size, accuracy] : result.cag) {
    // Tiny subsets are decided by far neighbours, which a bounded run has not ranked.
    if ((double(size) < next_size && size != result.points) || accuracy.high - accuracy.low > 0.02) continue;
    next_size = double(size) * 1.03;
    curve.x.push_back(double(size));
    curve.y.push_back(accuracy.value);
  }
  for (double size = 1; size < points * 1.1; size *= 1.1) {
    random.x.push_back(std::min(size, points));
    random.y.push_back(start + (1 - start) * (random.x.back() - 1) / (points - 1));
  }
  return {.title = logarithmic ? "The same, on a logarithmic axis"
                               : "Points that a subset labels rightly, its own among them",
          .x = {.title = "points in the random subset", .logarithmic = logarithmic},
          .y = {.title = "mean share", .low = 0, .high = 1},
          .series = {curve, random}};
}

/// The classes, from the one that gives most of its weight to others. Those with no query are left out.
std::vector<size_t> most_confused_classes(const AnndResult& result) {
  const auto kept = [&](size_t label) { return result.confusion[label * result.labels.size() + label]; };
  std::vector<size_t> order(result.labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t label) { return std::isnan(kept(label)); });
  std::ranges::stable_sort(order, {}, kept);
  order.resize(std::min(order.size(), kClassesShown));
  return order;
}

void add_class_confusion(Page& page, const AnndResult& result) {
  const size_t classes = result.labels.size();
  const auto share = [&](size_t row, size_t column) { return result.confusion[row * classes + column]; };
  std::vector<size_t> shown = most_confused_classes(result);
  PageTable table{.header = {"class", "points", "share given to other classes", "most of it to"}};
  for (const size_t row : std::span(shown).first(std::min(shown.size(), size_t{10}))) {
    size_t rival = row == 0 ? 1 : 0;
    for (size_t column = 0; column < classes; ++column) {
      if (column != row && share(row, column) > share(row, rival)) rival = column;
    }
    table.rows.push_back({result.labels[row], std::to_string(result.class_sizes[row]),
                          fmt::format("{:.4f}", 1 - share(row, row)), result.labels[rival]});
  }
  std::ranges::sort(shown);
  HeatMap map{.title = shown.size() < classes ? fmt::format("The {} most confused of {} classes", shown.size(), classes)
                                              : "Share of the neighbours' weight",
              .column_title = "class of the neighbours",
              .row_title = "class of the point",
              .low = 0};
  for (const size_t row : shown) {
    map.rows.push_back(result.labels[row]);
    for (const size_t column : shown)
      map.values.push_back(row == column ? NAN : std::round(share(row, column) * 1e3) / 1e3);
  }
  map.columns = map.rows;
  page.heading("Which classes are confused");
  page.paragraph(
      "Each point's neighbours are counted with the weights of the ANND. The diagonal, which holds the rest of each "
      "row, is blank so that the confusions stand out. confusion.csv has the whole matrix.");
  page.chart(map);
  page.table(table);
}

void add_hardest_points(Page& page, const Points& points, const AnndResult& result) {
  const auto hardest = std::span(result.hardness).first(std::min(result.hardness.size(), kHardestShown));
  page.heading("The hardest points");
  page.paragraph(
      "A point's hardness is its own ANND. It is highest where a point lies among other classes, as a mislabelled one "
      "does. hardness.csv lists every query point.");
  if (points.images() != nullptr) {
    page.paragraph("Each is shown on the left, beside the nearest image of another class.");
    std::vector<size_t> shown;
    for (const Hardness& each : hardest) shown.insert(shown.end(), {each.point, each.nearest_other});
    const std::map<size_t, Image> images = read_pictures(*points.images(), shown, points.input());
    for (size_t place = 0; place < hardest.size(); ++place) {
      const Hardness& each = hardest[place];
      const std::vector<Image> pair{images.at(each.point), images.at(each.nearest_other)};
      if (pair[0].pixels.empty() || pair[1].pixels.empty()) continue;
      const Image both = montage(pair, 2);
      page.picture(both,
                   fmt::format("No. {}: {} beside {}", place + 1, shortened(points.label(each.point), 16),
                               shortened(points.label(each.nearest_other), 16)),
                   std::max(1, 230 / std::max(both.shape.width, both.shape.height)));
    }
  }
  PageTable table{.header = {"", "id", "label", "hardness", "nearest of another class", "its label", "distance"}};
  for (const Hardness& each : hardest) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), points.id(each.point), points.label(each.point),
                          fmt::format("{:.3f}", each.value), points.id(each.nearest_other),
                          points.label(each.nearest_other), figure_text(each.distance)});
  }
  page.table(table);
}

}  // namespace

std::string annd_page(const Points& points, const AnndResult& result, const AnndSettings& settings,
                      const std::string& features) {
  Page page("Average Nearest Neighbour Descriptor",
            fmt::format("{}, by the {} distance between {}{}", points.name(),
                        settings.metric == Metric::cosine ? "cosine" : "Euclidean", features,
                        settings.standardize ? ", standardised" : ""));
  page.headlines({{"ANND", fmt::format("{:.4f}", result.annd.value)},
                  {"points", std::to_string(result.points)},
                  {"classes", std::to_string(result.labels.size())},
                  {"dimensions", std::to_string(result.dimensions)}});
  page.paragraph(
      fmt::format("The ANND is near 0 where classes lie apart, and near 1 for random labels. This one is {:.6f} ({}).",
                  result.annd.value, result.statement()));
  if (result.count && result.count->unreadable > 0) {
    page.warning(
        fmt::format("{} images are unreadable and left out; unreadable.csv lists them.", result.count->unreadable));
  }
  if (result.unlabelled > 0) page.warning(fmt::format("{} points have no label and are left out.", result.unlabelled));
  page.heading("The curve behind the ANND");
  page.paragraph(
      "A random subset of the points labels all the points, each by its nearest neighbour there. A point in the "
      "subset finds itself, so the curve ends at 100% even for random labels. It does not tell how well a classifier "
      "will do on new data, "
      "or what more data would gain. The ANND is the area above the curve, as a share of that above the curve for "
      "random labels.");
  page.chart(cag_chart(result, false));
  page.chart(cag_chart(result, true));
  if (!result.confusion.empty()) add_class_confusion(page, result);
  add_hardest_points(page, points, result);
  return page.html();
}

}  // namespace hfm
