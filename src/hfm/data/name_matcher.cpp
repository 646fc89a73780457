#include "hfm/data/name_matcher.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"
#include "hfm/data/source.h"

namespace hfm {
namespace {

std::vector<std::string> parts_of_path(std::string path) {
  std::ranges::replace(path, '\\', '/');
  std::vector<std::string> parts;
  for (const std::string_view part : split_at(path, '/')) {
    if (part == ".." && !parts.empty()) parts.pop_back();
    if (!part.empty() && part != "." && part != "..") parts.emplace_back(part);
  }
  return parts;
}

/// What is left of a stem after a spreadsheet and a file system that ignores case: 00007 and 7.0 are both 7.
std::string loosest_stem(std::string_view stem) {
  std::string_view digits = stem.ends_with(".0") ? stem.substr(0, stem.size() - 2) : stem;
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return lower_case(stem);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return std::string(digits);
}

/// Whole ids have keys of their own, so that a long name does not meet every id that ends like it.
uint32_t ending_hash(const std::string& ending, bool is_whole_id) {
  return uint32_t(std::hash<std::string>()(ending)) ^ uint32_t { is_whole_id };
}

}  // namespace

/// The ways in which a name differs from an id, the gravest first.
struct NameMatcher::Misfit {
  bool zeros = false, letter_case = false;
  int8_t shared_folders = 0;  ///< Negative, since more is better.
  bool other_extension = false, no_extension = false, other_depth = false;
  int8_t shared_folders_above = 0;  ///< With the folder in which the ids lie.
  bool in_other_folder = false;
  bool spelling = false;

  auto operator<=>(const Misfit&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the operator
  bool is_loose() const { return zeros || letter_case || other_extension || no_extension; }
};

struct NameMatcher::Name {
  std::string text, stem, extension;
  std::vector<std::string> folders;

  explicit Name(std::string given) : text(with_accents(std::move(given))), folders(parts_of_path(text)) {
    if (folders.empty()) folders.push_back(text);
    stem = std::move(folders.back());
    folders.pop_back();
    // What follows the dot in cat.17 or scan.left is part of the stem.
    if (kind_of_name(stem) == NameKind::unknown) return;
    extension = stem.substr(stem.rfind('.'));
    stem.resize(stem.size() - extension.size());
  }

  /// The file alone, then with one folder more each time, in the loosest spelling.
  std::vector<std::string> endings() const {
    std::vector<std::string> found{loosest_stem(stem)};
    for (size_t i = folders.size(); i-- > 0;) found.push_back(lower_case(folders[i]) + "/" + found.back());
    return found;
  }

  std::optional<Misfit> misfit_with(const Name& id, const std::vector<std::string>& above) const {
    if (stem != id.stem && loosest_stem(stem) != loosest_stem(id.stem)) return std::nullopt;
    const auto differ = [](const std::string& a, const std::string& b) {
      return a != b && lower_case(a) != lower_case(b);
    };
    Misfit misfit{.zeros = differ(stem, id.stem), .letter_case = stem != id.stem};
    const size_t shared = std::min(folders.size(), id.folders.size());
    for (size_t up = 1; up <= shared; ++up) {
      const std::string &mine = folders[folders.size() - up], &theirs = id.folders[id.folders.size() - up];
      if (differ(mine, theirs)) return std::nullopt;
      misfit.letter_case |= mine != theirs;
    }
    const auto further = folders.rbegin() + ptrdiff_t(shared);
    const auto shared_above = std::mismatch(further, folders.rend(), above.rbegin(), above.rend()).first - further;
    misfit.shared_folders = int8_t(-std::min<ptrdiff_t>(ptrdiff_t(shared), INT8_MAX));
    misfit.shared_folders_above = int8_t(-std::min<ptrdiff_t>(shared_above, INT8_MAX));
    misfit.in_other_folder = further != folders.rend() && shared_above == 0;
    misfit.no_extension = extension.empty() != id.extension.empty();
    misfit.other_extension = !misfit.no_extension && extension != id.extension;
    misfit.other_depth = folders.size() != id.folders.size();
    misfit.spelling = text != id.text;
    return misfit;
  }
};

struct NameMatcher::Match {
  size_t item = kNoItem;
  size_t rival = kNoItem;  ///< One that fits as well.
  Misfit misfit;
};

NameMatcher::NameMatcher(size_t items, IdOf id_of, std::string_view folder)
    : items_(items), id_of_(std::move(id_of)), folders_(parts_of_path(with_accents(std::string(folder)))) {
  if (items > UINT32_MAX) refuse("{} names are too many to match", items);
  keys_.reserve(items);
  for (size_t item = 0; item < items; ++item) {
    const std::vector<std::string> endings = Name(id_of_(item)).endings();
    for (const std::string& ending : endings)
      keys_.push_back({ending_hash(ending, &ending == &endings.back()), uint32_t(item)});
  }
  std::ranges::stable_sort(keys_, {}, &Key::hash);
}

NameMatcher::NameMatcher(const Source& source)
    : NameMatcher(
          source.size(), [&source](size_t item) { return source.id(item); }, source.name()) {}

std::vector<size_t> NameMatcher::candidates(const Name& name) const {
  std::vector<size_t> items;
  const auto add = [&](uint32_t hash) {
    auto key = std::ranges::lower_bound(keys_, hash, {}, &Key::hash);
    for (; key != keys_.end() && key->hash == hash; ++key) items.push_back(key->item);
  };
  const std::vector<std::string> endings = name.endings();
  for (const std::string& ending : endings) add(ending_hash(ending, true));
  add(ending_hash(endings.back(), false));
  return items;
}

NameMatcher::Match NameMatcher::best_match(const std::string& text) const {
  Match best;
  if (text.empty()) return best;
  const Name name(text);
  for (const size_t item : candidates(name)) {
    const std::optional<Misfit> misfit = name.misfit_with(Name(id_of_(item)), folders_);
    if (!misfit || item == best.item) continue;
    if (best.item == kNoItem || *misfit < best.misfit) {
      best = {.item = item, .misfit = *misfit};
    } else if (*misfit == best.misfit && best.rival == kNoItem) {
      best.rival = item;
    }
  }
  return best;
}

NameJoin NameMatcher::join(std::span<const std::string> names) const {
  struct Claim {
    size_t name = kNoItem;
    Misfit misfit;
  };
  NameJoin join{.item_of_name = std::vector<size_t>(names.size(), kNoItem)};
  std::vector<Claim> claims(items_);
  std::unordered_map<size_t, size_t> rival_names;  // By item.
  std::unordered_set<std::string_view> ambiguous;  // Each may have many candidates, so it is looked up once.
  for (size_t name = 0; name < names.size(); ++name) {
    if (ambiguous.contains(names[name])) continue;
    const Match match = best_match(names[name]);
    if (match.rival != kNoItem) {
      if (ambiguous.empty()) {
        join.conflict = fmt::format("'{}' could be {} or {}", names[name], id_of_(match.item), id_of_(match.rival));
      }
      ambiguous.insert(names[name]);
    } else if (match.item != kNoItem) {
      join.item_of_name[name] = match.item;
      Claim& claim = claims[match.item];
      if (claim.name == kNoItem || match.misfit < claim.misfit) {
        claim = {name, match.misfit};
        rival_names.erase(match.item);
      } else if (match.misfit == claim.misfit && names[name] != names[claim.name]) {
        rival_names.emplace(match.item, name);
      }
    }
  }
  // A file that knows the source's folder by name means other images when it names another folder.
  const bool knows_folder =
      std::ranges::any_of(claims, [](const Claim& claim) { return claim.misfit.shared_folders_above < 0; });
  Misfit loosest;
  for (size_t name = 0; name < names.size(); ++name) {
    size_t& item = join.item_of_name[name];
    if (item != kNoItem && knows_folder && claims[item].misfit.in_other_folder) item = kNoItem;
    if (item == kNoItem) continue;
    const Claim& claim = claims[item];
    if (const auto rival = rival_names.find(item); rival != rival_names.end() && join.conflict.empty()) {
      join.conflict =
          fmt::format("both '{}' and '{}' could be {}", names[claim.name], names[rival->second], id_of_(item));
    }
    if (name == claim.name) ++join.items_named;
    if (name == claim.name && claim.misfit.is_loose() && (join.loosest.empty() || loosest < claim.misfit)) {
      loosest = claim.misfit;
      join.loosest = fmt::format("'{}' is {}", names[name], id_of_(item));
    }
    if (names[name] != names[claim.name]) item = kNoItem;
  }
  return join;
}

}  // namespace hfm
