#include <algorithm>
#include <array>
#include <cmath>

#include "hfm/base/random.h"
#include "hfm/heads/head.h"
#include "hfm/sweep/kinds.h"
#include "hfm/sweep/toy_input.h"

namespace hfm {
namespace {

constexpr int kPlaneSide = 280;

Features toy_features(const std::vector<double>& values, size_t dimensions) {
  Features features({1, 1, int(dimensions)}, Encoding::real, values.size() / dimensions);
  std::ranges::transform(values, features.real_row(0), [](double value) { return float(value); });
  return features;
}

std::vector<int> toy_classes(const NumberTable& table) {
  std::vector<int> classes;
  for (const std::string& label : table.labels) classes.push_back(std::stoi(label));
  return classes;
}

double toy_accuracy(const Head& head, const NumberTable& table) {
  const std::vector<int> truth = toy_classes(table);
  const std::vector<Prediction> answers = head.predict(toy_features(table.values, table.columns.size()));
  double right = 0;
  for (size_t row = 0; row < truth.size(); ++row) right += answers[row].label == truth[row] ? 1 : 0;
  return right / double(truth.size());
}

/// The plane in a tint of the class that the head answers, the training points in full colour, and the units as
/// crosses.
class PlanePicture {
 public:
  PlanePicture(const Head& head, const NumberTable& table)
      : low_(std::ranges::min(table.values)), step_((std::ranges::max(table.values) - low_) / (kPlaneSide - 1)) {
    std::vector<double> grid;
    for (int y = 0; y < kPlaneSide; ++y) {
      for (int x = 0; x < kPlaneSide; ++x) grid.insert(grid.end(), {low_ + x * step_, low_ + y * step_});
    }
    const std::vector<Prediction> answers = head.predict(toy_features(grid, 2));
    for (size_t place = 0; place < answers.size(); ++place) {
      paint(grid[2 * place], grid[2 * place + 1], 0, 0, color_of(answers[place].label, 0.2));
    }
    const std::vector<int> classes = toy_classes(table);
    for (size_t row = 0; row < classes.size(); ++row) {
      paint(table.values[2 * row], table.values[2 * row + 1], 1, 1, color_of(classes[row], 1));
    }
    mark_units(head);
  }

  const Image& image() const { return image_; }

 private:
  using Rgb = std::array<double, 3>;

  static Rgb color_of(int label, double strength) {
    constexpr std::array<Rgb, 5> kColors = {
        {{0, 114, 178}, {213, 94, 0}, {0, 158, 115}, {204, 121, 167}, {230, 159, 0}}};
    Rgb color = kColors[size_t(label) % kColors.size()];
    for (double& channel : color) channel = std::lerp(255.0, channel, strength);
    return color;
  }

  void mark_units(const Head& head) {
    const Bundle& saved = head.arrays();
    const auto found = saved.arrays.find("head/units");
    if (found == saved.arrays.end() || found->second.dtype != dtype_of<float>()) return;
    const std::span<const float> centres = found->second.values<float>();
    const int arm = centres.size() > 200 ? 1 : 4;
    for (size_t place = 0; place + 1 < centres.size(); place += 2) {
      paint(centres[place], centres[place + 1], arm, 0, {});
      paint(centres[place], centres[place + 1], 0, arm, {});
    }
  }

  void paint(double x, double y, int half_width, int half_height, const Rgb& color) {
    const int column = int(std::lround((x - low_) / step_)),
              row = kPlaneSide - 1 - int(std::lround((y - low_) / step_));
    for (int down = std::max(row - half_height, 0); down <= std::min(row + half_height, kPlaneSide - 1); ++down) {
      for (int across = std::max(column - half_width, 0); across <= std::min(column + half_width, kPlaneSide - 1);
           ++across) {
        for (int plane = 0; plane < 3; ++plane)
          image_.plane(plane)[down * kPlaneSide + across] = uint8_t(color[size_t(plane)]);
      }
    }
  }

  double low_, step_;
  Image image_{{3, kPlaneSide, kPlaneSide}};
};

/// A head on a toy set, where its units and borders can be seen.
class CondenseExperiment : public Experiment {
 public:
  void declare(Settings& settings) override { settings.section("toy", toy_); }

  void prepare(Inputs& inputs) override {
    if (!read_toy(*this, inputs, toy_)) refuse("{}: [data] needs 'toy'", inputs.job_name());
    if (!was_given("head.kind")) recipe.head.kind = HeadKind::cvtu;
    if (recipe.head.kind == HeadKind::none)
      refuse("{}: head.kind is 'none', so there is nothing to fit", inputs.job_name());
  }

  CellResult run(const CellContext& cell) const override {
    const NumberTable table = make_toy(toy_, cell.seed);
    const std::vector<int> classes = toy_classes(table);
    const Examples examples =
        Examples::in_memory(toy_features(table.values, table.columns.size()), classes, std::ranges::max(classes) + 1);
    const SharedHead head = fit_head(cell.context, recipe.head, examples, cell.seed).head;
    CellResult outcome{{{"accuracy", toy_accuracy(*head, make_toy(toy_, Random(cell.seed, "test set").bits()))},
                        {"training_accuracy", toy_accuracy(*head, table)},
                        {"units", double(head->units())}}};
    if (table.columns.size() == 2)
      outcome.pictures.push_back({"Units and borders", PlanePicture(*head, table).image()});
    return outcome;
  }

 private:
  ToySettings toy_;
};

}  // namespace

std::unique_ptr<Experiment> make_condense_experiment() { return std::make_unique<CondenseExperiment>(); }

}  // namespace hfm
