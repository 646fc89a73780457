#include "hfm/data/source_summary.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

using ClassSizes = std::unordered_map<std::string, size_t>;

ClassSizes class_sizes_of(const Source& source) {
  constexpr size_t kAtOnce = 1 << 14;
  ClassSizes all;
  std::mutex guard;
  parallel_for(divide_up(source.size(), kAtOnce), [&](size_t part) {
    ClassSizes sizes;
    for (size_t item = part * kAtOnce; item < std::min(source.size(), (part + 1) * kAtOnce); ++item)
      ++sizes[source.label(item)];
    const std::scoped_lock lock(guard);
    for (const auto& [label, size] : sizes) all[label] += size;
  });
  return all;
}

std::string classes_text(const ClassSizes& sizes) {
  constexpr size_t kMostNamed = 10;
  std::vector<std::string> names;
  for (const auto& [label, size] : sizes) names.push_back(label);
  std::ranges::sort(names, natural_less);
  names.resize(std::min(names.size(), kMostNamed));
  for (std::string& name : names) name = fmt::format("{:.40} ({})", name, sizes.at(name));
  std::string text = fmt::format("{} class{}: {}", sizes.size(), sizes.size() == 1 ? "" : "es", joined(names, ", "));
  if (sizes.size() <= kMostNamed) return text;
  const auto [least, most] = std::ranges::minmax_element(sizes, {}, &ClassSizes::value_type::second);
  return fmt::format("{} and more, of sizes {} to {}", text, least->second, most->second);
}

}  // namespace

void describe_source(const Context& context, const Source& source, bool with_classes) {
  if (!context.log || !context.group.is_root()) return;
  const VectorFormat* vectors = source.vectors();
  std::string line = fmt::format("{}: {}", source.name(), counted(source.size(), vectors != nullptr ? "row" : "image"));
  if (vectors != nullptr) line += " of " + counted(vectors->shape.cells(), "feature");
  if (with_classes) {
    ClassSizes sizes = class_sizes_of(source);
    const size_t unlabelled = sizes[""];
    sizes.erase("");
    line += sizes.empty() ? ", with no labels" : " in " + classes_text(sizes);
    if (!sizes.empty() && unlabelled > 0) line += fmt::format("; {} with no label", unlabelled);
  }
  context.describe_input("source", line + ".");
}

}  // namespace hfm
