#include "hfm/sweep/kinds.h"

#include "hfm/base/text.h"

namespace hfm {

const TaskKind& task_kind(const std::string& name, const std::string& origin) {
  static const std::vector<TaskKind> kinds = {
      {.name = "annd", .measure = "annd", .lower_is_better = true, .make = make_annd_experiment},
      {.name = "classify", .measure = "accuracy", .make = make_classify_experiment},
      {.name = "condense", .measure = "accuracy", .make = make_condense_experiment},
      {.name = "detect", .measure = "average_precision", .detector = true, .make = make_detect_experiment},
      {.name = "invariance", .measure = "roc_area", .make = make_invariance_experiment},
  };
  std::vector<std::string> names;
  for (const TaskKind& kind : kinds) {
    if (kind.name == lower_case(trimmed(name))) return kind;
    names.push_back(kind.name);
  }
  if (name.empty()) refuse("{}: the file must begin with task = \"...\", one of {}", origin, joined(names, ", "));
  refuse("{}: task must be one of {}, not '{}'", origin, joined(names, ", "), name);
}

}  // namespace hfm
