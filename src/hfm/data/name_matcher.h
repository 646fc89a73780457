#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hfm {

class Source;

using IdOf = std::function<std::string(size_t item)>;
inline constexpr size_t kNoItem = SIZE_MAX;

/// Which item each name of a file stands for.
struct NameJoin {
  /// kNoItem for a name that fits no item, that fits two, or whose item another name fits better.
  std::vector<size_t> item_of_name;
  size_t items_named = 0;
  /// Empty, or the first case with two readings, such as "'1.png' could be a/1.png or b/1.png". Callers refuse it.
  std::string conflict;
  /// Empty, or the loosest match that was made, such as "'7' is 00007.png". Callers print it.
  std::string loosest;
};

/// Joins the names in label files, box files and lists to the ids of a source.
///
/// A name may have more or fewer folders in front than its id, either kind of slash, and accents in either form. From
/// better to worse, it may also lack the extension, have another one, differ in case, or lack a number's leading zeros.
class NameMatcher {
 public:
  /// `id_of` is kept. `folder` is where the ids lie: it decides between names such as train/1.png and test/1.png.
  NameMatcher(size_t items, IdOf id_of, std::string_view folder = "");
  /// `source` must outlive the matcher.
  explicit NameMatcher(const Source& source);

  /// Equal names share their item. Of different names that fit one item, the best alone gets it.
  NameJoin join(std::span<const std::string> names) const;

 private:
  struct Name;
  struct Misfit;
  struct Match;
  struct Key {
    uint32_t hash, item;
  };

  Match best_match(const std::string& text) const;
  std::vector<size_t> candidates(const Name& name) const;

  size_t items_;
  IdOf id_of_;
  std::vector<std::string> folders_;
  std::vector<Key> keys_;  ///< Sorted. Each id has one for itself, and one for each of its shorter endings.
};

}  // namespace hfm
