#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace hfm {

/// A value for a setting, as typed: `layer1.planes` and `8`.
struct Assignment {
  std::string key, value;
  std::string origin;  ///< For messages: the file or option that it came from.
  std::string file;    ///< Empty unless a user wrote it in a file.
};

/// One setting, bound to the field that holds it.
struct Setting {
  std::string key, meaning;
  bool is_text = false;  ///< Whether TOML and JSON put its value in quotes.
  std::function<std::string()> get;
  std::function<void(std::string_view)> set;  ///< Refuses a value that the setting cannot take.
};

/// The settings of some options structs. Each struct has `void declare(Settings&)`, which names every field once;
/// parsing, checks, help and printing follow from that. The structs must outlive this object.
class Settings {
 public:
  /// Declares the fields of `options` as `name.field`.
  template <class Options>
  Settings& section(std::string_view name, Options& options) {
    section_ = name;
    options.declare(*this);
    return *this;
  }

  void whole(std::string_view name, int& field, int least, int most, std::string_view meaning);
  void real(std::string_view name, double& field, double least, double most, std::string_view meaning);
  void flag(std::string_view name, bool& field, std::string_view meaning);
  void text(std::string_view name, std::string& field, std::string_view meaning);
  /// `words` name the values of the enumeration, in its order.
  template <class Enum>
  void choice(std::string_view name, Enum& field, std::initializer_list<std::string> words, std::string_view meaning) {
    declare_choice(
        name, words, meaning, [&field] { return size_t(field); }, [&field](size_t index) { field = Enum(index); });
  }

  const std::vector<Setting>& all() const { return settings_; }
  /// Refuses an unknown key, suggesting the nearest.
  void assign(const Assignment& assignment) const;
  /// Every setting with its meaning.
  std::string toml() const;
  /// An object of sections, each an object of values.
  std::string json() const;

 private:
  void declare(std::string_view name, Setting setting);
  void declare_choice(std::string_view name, const std::vector<std::string>& words, std::string_view meaning,
                      const std::function<size_t()>& get, const std::function<void(size_t)>& set);

  std::string section_;
  std::vector<Setting> settings_;
};

/// The values of one options struct as text, for the key of a stage that depends on them.
template <class Options>
std::string settings_key(Options options) {
  return Settings().section("options", options).json();
}

/// Reads `KEY=VALUE`.
Assignment parse_assignment(std::string_view text, const std::string& origin = "");
/// The values in TOML text, in the order written. A list becomes its items with commas between them.
std::vector<Assignment> parse_toml_assignments(std::string_view text, const std::string& origin);

}  // namespace hfm
