#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/network/layer.h"

namespace hfm {

/// The settings in `[trace]`: how pooling is learned from drifting patterns.
struct TraceSettings {
  double alpha = 0.5, delta = 0.002;
  double coverage = 8;
  int showings = 3;
  double noise = 0.004, gamma = 1;
  int bootstrap = 0;
  double join = 0.995;

  void declare(Settings& settings) {
    settings.real("alpha", alpha, 1e-3, 100, "The rate of learning, times the number of positions");
    settings.real("delta", delta, 1e-5, 1, "The weight of the newest frame in a cell's trace");
    settings.real("coverage", coverage, 0.1, 100, "Frames in one showing of a pattern, for each position");
    settings.whole("showings", showings, 1, 1000, "How often each pattern is shown");
    settings.real("noise", noise, 0, 1, "Standard deviation of the noise on a pattern's activities");
    settings.real("gamma", gamma, 0, 1, "A simple cell is active from this share of the way from blank to the best");
    settings.whole("bootstrap", bootstrap, 0, 1000, "Further templates, wired by their primal signatures");
    settings.real("join", join, -1, 1, "The correlation of primal signatures at which two frames join one cell");
  }
};

/// Which complex cell pools each simple cell of a layer of templates.
struct Wiring {
  static constexpr int kUnwired = -1;

  int cells = 0;
  std::vector<int> cell_of;  ///< For each template, at each position of its planes.

  /// Each complex cell's largest response, or 0 if it pools nothing.
  void pool(const float* responses, float* signature) const;
};

/// What simple cells make of the patterns that drift: each is a template, with noise, on a blank field.
/// The responses move with the pattern, so they are worked out once, around the place where it lies.
class Patterns {
 public:
  static constexpr size_t kVariants = 8;

  /// `templates` is a layer of rbf cells over activities, with no pooling. Its first `primal` are the ones that answer.
  Patterns(const Layer& templates, int primal, double noise, uint64_t seed);

  /// The positions in one plane of the templates' responses, over all scales.
  const Stack& field() const { return field_; }
  int count() const { return int(responses_.rows / kVariants); }
  int primal() const { return int(blank_.size()); }

  /// A pattern's place.
  struct Place {
    size_t scale = 0;
    int x = 0, y = 0;
  };
  size_t position(Place place) const;

  /// A simple cell near a pattern, and how far its response exceeds that to a blank field.
  struct Answer {
    int plane = 0, right = 0, down = 0;
    float gain = 0;
  };
  /// Those with a gain above 0.
  std::vector<Answer> answers(int pattern, size_t variant) const;
  /// The index of the answering cell among all simple cells, or SIZE_MAX if that is outside the field.
  size_t simple_cell(const Answer& answer, Place place) const;
  float blank(int plane) const { return blank_[size_t(plane)]; }

 private:
  Stack field_;
  Features responses_;
  std::vector<float> blank_;
};

/// Földiák's trace rule: as many complex cells as primal templates, while each one's pattern drifts over all positions
/// and scales. With `shuffled`, the same frames come in a random order.
Wiring learn_by_trace(const Patterns& patterns, const TraceSettings& settings, bool shuffled, uint64_t seed);

/// Shows the other patterns everywhere, in no order. The simple cell imprinted by each frame joins the new complex
/// cell whose primal signature correlates best with the frame's, or else founds one. Only the new cells that
/// come to span the field are kept.
Wiring bootstrap(const Wiring& primal, const Patterns& patterns, const TraceSettings& settings, uint64_t seed);

}  // namespace hfm
