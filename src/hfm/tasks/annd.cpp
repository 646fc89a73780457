#include "hfm/tasks/annd.h"

#include <cmath>

#include "hfm/tables/csv.h"

namespace hfm {
namespace {

constexpr const char* kCagFile = "cag.csv";
constexpr const char* kHardnessFile = "hardness.csv";
constexpr const char* kClassConfusionFile = "confusion.csv";
constexpr const char* kAnndPageFile = "report.html";

std::string cag_csv(const AnndResult& result) {
  std::string text = "size,accuracy,low,high\n";
  for (const auto& [size, accuracy] : result.cag) {
    text += fmt::format("{},{:.8f},{:.8f},{:.8f}\n", size, accuracy.value, accuracy.low, accuracy.high);
  }
  return text;
}

std::string hardness_csv(const Points& points, const AnndResult& result) {
  std::string text = "id,label,hardness,nearest_other_id,nearest_other_label,nearest_other_distance\n";
  for (const Hardness& each : result.hardness) {
    text += csv_row({points.id(each.point), points.label(each.point), fmt::format("{:.8f}", each.value),
                     points.id(each.nearest_other), points.label(each.nearest_other),
                     fmt::format("{:.8g}", each.distance)});
  }
  return text;
}

std::string class_confusion_csv(const AnndResult& result) {
  std::vector<std::string> cells{"label"};
  cells.insert(cells.end(), result.labels.begin(), result.labels.end());
  std::string text = csv_row(cells);
  const double* share = result.confusion.data();
  for (const std::string& label : result.labels) {
    cells[0] = label;
    for (size_t i = 1; i < cells.size(); ++i, ++share)
      cells[i] = std::isnan(*share) ? "" : fmt::format("{:.8f}", *share);
    text += csv_row(cells);
  }
  return text;
}

void write_annd_files(const Context& context, const Path& folder, const Points& points, const AnndResult& result,
                      const std::string& page) {
  write_file(folder / kCagFile, cag_csv(result));
  write_file(folder / kHardnessFile, hardness_csv(points, result));
  if (result.confusion.empty()) {
    context.note(
        fmt::format("{} is left out: it is for at most {} classes", kClassConfusionFile, kMostConfusedClasses));
  } else {
    write_file(folder / kClassConfusionFile, class_confusion_csv(result));
  }
  if (!page.empty()) write_file(folder / kAnndPageFile, page);
}

Provenance annd_provenance(const Points& points, const AnndOptions& options) {
  const std::string seed = options.settings.sample > 0 ? std::to_string(options.seed) : "";
  return {"annd", {{"points", points.fingerprint()}, {"settings", settings_key(options.settings)}, {"seed", seed}}};
}

}  // namespace

AnndResult annd_to_folder(const Context& context, const Points& points, AnndOptions options, const Destination& folder,
                          const std::function<std::string(const AnndResult&)>& page) {
  if (!folder) return annd(context, points, options);
  const FolderOutput output(context, folder, annd_provenance(points, options),
                            {kCagFile, kHardnessFile, kClassConfusionFile, kAnndPageFile});
  options.details = true;
  options.side = output.side(context);
  AnndResult result = annd(context, points, options);
  context.group.on_root([&] {
    write_annd_files(context, folder.path, points, result, page ? page(result) : "");
    remove_checkpoint(output.checkpoint());
  });
  return result;
}

}  // namespace hfm
