#include "hfm/measure/precision_recall.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace hfm {

double PrecisionRecall::best_threshold() const {
  if (curve.empty()) return 0;
  const auto best = std::ranges::max_element(curve, {}, [](const Point& point) {
    return point.recall > 0 ? point.precision * point.recall / (point.precision + point.recall) : 0;
  });
  return best + 1 == curve.end() ? best->threshold : (best->threshold + best[1].threshold) / 2;
}

std::string PrecisionRecall::csv(bool with_lenient) const {
  std::string table = fmt::format("threshold,precision,recall{}\n", with_lenient ? ",lenient_recall" : "");
  for (const Point& point : curve) {
    table += fmt::format("{},{},{}", float(point.threshold), point.precision, point.recall);
    table += with_lenient ? fmt::format(",{}\n", point.lenient_recall) : "\n";
  }
  return table;
}

PrecisionRecall precision_recall(std::vector<ScoredAnswer> answers, size_t objects) {
  std::ranges::sort(answers, std::greater(), &ScoredAnswer::score);
  const auto share = [](size_t part, size_t whole) { return whole > 0 ? double(part) / double(whole) : 0; };
  PrecisionRecall result;
  PrecisionRecall::Point last;
  size_t correct = 0, mislabelled = 0;
  for (size_t i = 0; i < answers.size(); ++i) {
    correct += answers[i].correct ? 1 : 0;
    mislabelled += answers[i].mislabelled && !answers[i].correct ? 1 : 0;
    if (i + 1 < answers.size() && answers[i + 1].score == answers[i].score) continue;
    const PrecisionRecall::Point point{answers[i].score, share(correct, i + 1), share(correct, objects),
                                       share(correct, std::max(correct, objects - std::min(objects, mislabelled)))};
    result.average_precision += point.precision * (point.recall - last.recall);
    result.lenient_average_precision += point.precision * (point.lenient_recall - last.lenient_recall);
    result.curve.push_back(last = point);
  }
  return result;
}

}  // namespace hfm
