#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "hfm/files/files.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// While it lives, every file that the process opens as an InputFile or stamps is an input, whatever named it. No
/// AtomicFile replaces an input, and one that has changed since it was first seen cannot be read, so no result mixes
/// two states of the data. A program makes one for each command; there is at most one at a time.
class InputWatch {
 public:
  InputWatch();
  ~InputWatch();
  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;

  /// Null if there is none.
  static InputWatch* current();

  /// `version` is the present `file_version`. Fails if the file was seen with another.
  void add(const Path& path, uint64_t version);
  /// The same for a file that could not be opened, which does not become an input.
  void check(const Path& path);
  /// Under any name or link.
  bool contains(const Path& path) const;
  /// Tells each rank of the inputs that the others have seen. Collective.
  void share(const Group& group);

  /// Fingerprints leave out fractions of seconds, which a copy may lose. This sums them up; 0 if there are none.
  uint64_t exact_times() const;
  void add_exact_time(const Path& path, uint64_t stamp);

  /// Digests of content and listings of archives, by version, so that a later run need not read the files again.
  std::optional<uint64_t> known_digest(uint64_t version) const;
  void add_digest(const Path& path, uint64_t digest);
  std::optional<std::string> known_listing(uint64_t version) const;
  void add_listing(uint64_t version, std::string listing);
  /// Those of the present inputs. Call it on rank 0, after `share`.
  std::string save_known() const;
  /// Passes over bytes that are damaged, or from another build.
  void load_known(std::string_view bytes);

 private:
  enum class Origin : uint8_t { this_rank, shared, other_rank };
  struct Input {
    uint64_t version = 0, exact_time = 0;
    Origin origin = Origin::this_rank;
  };

  void compare(const Path& path, Input& input, uint64_t version);

  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::unordered_map<uint64_t, Input> inputs_;  ///< By a digest of the path, since there may be millions.
  std::unordered_set<uint64_t> versions_;
  std::unordered_map<uint64_t, uint64_t> digests_;
  std::map<uint64_t, std::string> listings_, unshared_listings_;
  mutable std::mutex guard_;
};

/// The watch's `exact_times`, or 0 without one.
uint64_t exact_times_of_inputs();
/// Inputs that were copied to a file system such as Lustre have lost the fractions, and still count as the same.
inline bool same_exact_times(uint64_t earlier, uint64_t present) { return present == 0 || present == earlier; }

[[noreturn]] void fail_as_changed(const Path& path);
/// Refuses a path that leads to an input.
void refuse_to_replace_input(const Path& path);

}  // namespace hfm
