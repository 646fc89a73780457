#include "hfm/tasks/audit.h"

#include "hfm/tasks/csv_file.h"

namespace hfm {
namespace {

constexpr const char *kLabelsFile = "labels.csv", *kDuplicatesFile = "duplicates.csv", *kLeaksFile = "leaks.csv";
constexpr const char *kOutliersFile = "outliers.csv", *kAuditPageFile = "report.html";

std::string features_key(const FeatureChoice& features) {
  return features.extractor ? features.extractor->fingerprint(features.layer) : "";
}

std::string labels_csv(const Source& source, const AuditResult& result) {
  std::string text = "id,label,suggested,suspicion,flagged\n";
  for (const LabelVerdict& each : result.labels) {
    text += csv_row({source.id(each.item), source.label(each.item), result.classes[size_t(each.suggested)],
                     fmt::format("{}", std::max(each.suspicion, 0.F)), each.flagged() ? "1" : "0"});
  }
  return text;
}

std::string copies_csv(std::span<const Copy> pairs, const Source& source, const Source& others) {
  std::string text = "id,other_id,distance,group,label,other_label\n";
  for (const auto& [item, other, distance, group] : pairs) {
    text += csv_row({source.id(item), others.id(other), fmt::format("{:.4g}", distance), std::to_string(group),
                     source.label(item), others.label(other)});
  }
  return text;
}

std::string outliers_csv(const Source& source, const AuditResult& result) {
  std::string text = "id,label,score,flagged,kind,reason\n";
  for (const Outlier& each : result.outliers) {
    text += csv_row({source.id(each.item), source.label(each.item),
                     std::isnan(each.score) ? "" : fmt::format("{:.6g}", each.score), each.flagged() ? "1" : "0",
                     each.kind_name(), each.reason});
  }
  return text;
}

}  // namespace

AuditResult audit_to_folder(const Context& context, const SharedSource& source, AuditOptions options,
                            const Destination& folder, const std::function<std::string(const AuditResult&)>& page) {
  if (!folder) return audit(context, source, options);
  const Provenance provenance{"audit",
                              {{"images", source->fingerprint()},
                               {"other split", options.against ? options.against->fingerprint() : ""},
                               {"model", features_key(options.features)},
                               {"seed", std::to_string(options.seed)}}};
  const FolderOutput output(context, folder, provenance,
                            {kLabelsFile, kDuplicatesFile, kLeaksFile, kOutliersFile, kAuditPageFile});
  options.side = output.side(context);
  AuditResult result = audit(context, source, options);
  context.group.on_root([&] {
    write_file(folder.path / kLabelsFile, labels_csv(*source, result));
    write_file(folder.path / kDuplicatesFile, copies_csv(result.duplicates, *source, *source));
    write_file(folder.path / kLeaksFile,
               copies_csv(result.leaks, *source, options.against ? *options.against : *source));
    write_file(folder.path / kOutliersFile, outliers_csv(*source, result));
    write_file(folder.path / kAuditPageFile, page(result));
    remove_checkpoint(output.checkpoint());
  });
  return result;
}

SimilarResult similar_to_file(const Context& context, const SharedSource& queries, const SharedSource& collection,
                              SimilarOptions options, const Destination& file, const NeighbourSink& also) {
  if (!file) return similar(context, queries, collection, options, also);
  const std::string settings =
      fmt::format("{} {} {} {}", options.top, int(options.metric), options.skip_self, options.seed);
  const FileOutput output(context, file,
                          {"similar",
                           {{"queries", queries->fingerprint()},
                            {"collection", collection->fingerprint()},
                            {"model", features_key(options.features)},
                            {"settings", settings}}});
  options.side = output.side(context);
  std::optional<CsvFile> table;
  SimilarResult result = similar(context, queries, collection, options, [&](size_t query, auto nearest) {
    if (!table) table.emplace(file.path, std::vector<std::string>{"id", "rank", "other_id", "other_label", "distance"});
    const std::string id = queries->id(query);
    for (size_t rank = 0; rank < nearest.size(); ++rank) {
      const auto [item, distance] = nearest[rank];
      table->add({id, std::to_string(rank + 1), collection->id(item), collection->label(item),
                  fmt::format("{:.7g}", distance)});
    }
    also(query, nearest);
  });
  context.group.on_root([&] {
    table.value().commit();
    output.finish();
  });
  return result;
}

}  // namespace hfm
