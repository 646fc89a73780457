#include "hfm/tasks/audit.h"

#include "hfm/cli/comparing.h"
#include "hfm/data/name_matcher.h"
#include "hfm/data/survey.h"
#include "hfm/report/audit_page.h"
#include "hfm/report/pictures.h"

namespace hfm::cli {
namespace {

/// The image of each row of vectors: by its id, or in order where the ids are row numbers.
std::vector<size_t> images_of_rows(const Source& vectors, const Source& images) {
  if (vectors.vectors() == nullptr) refuse("--images is for vectors, but {} holds images itself", vectors.name());
  if (images.vectors() != nullptr) refuse("--images needs images, but {} holds vectors", images.name());
  std::vector<std::string> ids;
  bool numbered = true;
  for (size_t row = 0; row < vectors.size(); ++row)
    numbered &= ids.emplace_back(vectors.id(row)) == std::to_string(row);
  if (numbered) {
    if (vectors.size() == images.size()) return indices_in({0, images.size()});
    refuse("{} has {} rows with no ids, so {} needs as many images, in their order, but has {}", vectors.name(),
           vectors.size(), images.name(), images.size());
  }
  const NameJoin join = NameMatcher(images).join(ids);
  if (!join.conflict.empty()) refuse("{}: {}", vectors.name(), join.conflict);
  if (join.items_named == 0)
    refuse("no id of {}, such as '{}', names an image of {}", vectors.name(), ids[0], images.name());
  return join.item_of_name;
}

/// Vectors with the pictures that `--images` names.
ShownSource with_named_pictures(const Invocation& invocation, const SharedSource& vectors) {
  const SharedSource images = open_source(invocation.context(), {.paths = invocation.list("--images")});
  const std::vector<size_t> image_of = images_of_rows(*vectors, *images);
  const InputSettings input = with_mapping(invocation.context().silent(), {}, images->survey());
  return {vectors, [=](const std::vector<size_t>& rows) {
            std::vector<size_t> wanted;
            for (const size_t row : rows) {
              if (image_of[row] != kNoItem) wanted.push_back(image_of[row]);
            }
            std::map<size_t, Image> read = read_pictures(*images, wanted, input), pictures;
            for (const size_t row : rows) pictures[row] = read[image_of[row]];
            return pictures;
          }};
}

std::string findings_text(const Source& source, const SharedSource& against, const AuditResult& result) {
  constexpr size_t kNamed = 5;
  const bool images = source.vectors() == nullptr;
  std::string text = fmt::format("Audited {} with {}\n", counted(result.count.images, images ? "image" : "vector"),
                                 printable(result.measured_with));
  if (result.annd)
    text += fmt::format("Likely wrong labels: {} of {}\n", result.flagged_labels(), result.labels.size());
  for (const LabelVerdict& each : std::span(result.labels).first(std::min(kNamed, result.flagged_labels()))) {
    text += printable(fmt::format("  {} is labelled {}, and looks like {}", source.id(each.item),
                                  source.label(each.item), result.classes[size_t(each.suggested)])) +
            "\n";
  }
  text += fmt::format("Duplicates: {} in {}\n", result.surplus_copies(), counted(result.duplicate_groups(), "group"));
  if (against) text += fmt::format("Also in {}: {}\n", printable(against->name()), result.leaked_items());
  text += fmt::format("Outliers: {}\n", result.count_of(Outlier::Kind::outlier));
  if (images)
    text += fmt::format("Blank: {}\nUnreadable: {}\n", result.count_of(Outlier::Kind::blank), result.count.unreadable);
  if (result.annd) text += fmt::format("ANND {:.4f} ({})\n", result.annd->annd.value, result.annd->statement());
  return text;
}

Reply run_audit(const Invocation& invocation) {
  const Context& context = invocation.context();
  const Destination folder = invocation.destination();
  SourceOptions named = invocation.source_options();
  // Unreadable images are among the findings.
  if (!invocation.has("--max-unreadable")) named.max_unreadable = 1;
  const SharedSource source = open_source(context, named);
  AuditOptions options{.features = chosen_features(invocation, *source), .seed = invocation.seed()};
  try {
    refuse_parts_as_classes(*source);
  } catch (const InputError& error) {
    refuse("{}; --against takes a second part", error.what());
  }
  if (invocation.has("--against")) {
    options.against = open_second_source(invocation, named, "--against", *source);
  }
  const ShownSource pictured = invocation.has("--images") ? with_named_pictures(invocation, source) : ShownSource();
  const AuditResult result = audit_to_folder(context, source, options, folder, [&](const AuditResult& found) {
    return audit_page(found, pictured.source ? pictured : with_own_pictures(source, found.input),
                      with_own_pictures(options.against, found.input));
  });
  Reply reply{findings_text(*source, options.against, result), result.measures()};
  reply.json["measured_with"] = result.measured_with;
  reply.text += folder ? fmt::format("report: {}\n", printable((folder.path / "report.html").string()))
                       : "For all the findings, with pictures, add -o DIR.\n";
  return reply;
}

const Registration kAudit(
    {.name = "audit",
     .summary = "Find wrong labels, duplicates, leaks and outliers in images or vectors",
     .reads_source = true,
     .uses_groups = true,
     .resumable = true,
     .options = with_network_options(
         {{"--output", "DIR", "Write the findings as CSV, and a page with their pictures"},
          {"--against", "SOURCE", "Another split, in which to look for copies of the same items", false, true},
          {"--model", "MODEL", "Judge by this model's features (those of an HFM learned on the spot)"},
          {"--layer", "N", "The model's layer; 0 is its input (the one that its head reads)"},
          {"--images", "SOURCE", "For vectors: the pictures that belong to the rows, for the page", false, true}}),
     .run = run_audit});

}  // namespace
}  // namespace hfm::cli
