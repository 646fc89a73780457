#include "hfm/sources/used_options.h"

#include "hfm/base/error.h"

namespace hfm {

void check_options_are_used(const Context& context, const std::string& source, const SourceOptions& options,
                            OwnOptions own) {
  const auto check = [&](std::string_view option, const std::string& value, bool is_used, std::string_view purpose) {
    if (value.empty() || is_used) return;
    const std::string message = fmt::format("`{}` has no effect on {}: it is for {}", option, source, purpose);
    if (!options.shares_options) throw InputError(message);
    if (options.uses_labels) context.note(message);
  };
  const bool has_file = !options.labels.empty();
  check("label_column", options.label_column, own.label_column || has_file, "the list or table that gives the labels");
  check("path_column", options.path_column, own.paths || has_file, "a list, or a table of `labels`");
  check("root", options.root, own.paths, "a list of paths");
}

}  // namespace hfm
