#include "hfm/files/input_watch.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <boost/serialization/map.hpp>
#include <boost/version.hpp>
#include <iterator>
#include <utility>
#include <vector>

#include "hfm/base/digest.h"
#include "hfm/base/version.h"
#include "hfm/files/stamp.h"
#include "hfm/parallel/messages.h"

namespace hfm {
namespace {

std::atomic<InputWatch*> current_watch = nullptr;

uint64_t key_of(const Path& path) { return Digest().add(path.native()).low(); }

/// Digests and listings.
using Known = std::pair<std::map<uint64_t, uint64_t>, std::map<uint64_t, std::string>>;

/// Only the same release, with the same Boost, can read a message.
std::string seal_of(std::string_view message) { return Digest().add(version()).add(BOOST_VERSION).add(message).hex(); }

bool changed_after(const Path& path, std::chrono::system_clock::time_point moment) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return true;
  const auto changed = std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return changed > moment.time_since_epoch();
}

}  // namespace

InputWatch::InputWatch() { current_watch = this; }

InputWatch::~InputWatch() { current_watch = nullptr; }

InputWatch* InputWatch::current() { return current_watch; }

void InputWatch::compare(const Path& path, Input& input, uint64_t version) {
  if (input.version == version) return;
  // Each node may have a copy of its own under one name.
  if (input.origin != Origin::other_rank || changed_after(path, start_)) fail_as_changed(path);
  input.version = version;
  input.origin = Origin::shared;
}

void InputWatch::add(const Path& path, uint64_t version) {
  const uint64_t key = key_of(path);
  const std::scoped_lock lock(guard_);
  compare(path, inputs_.try_emplace(key, Input{version}).first->second, version);
  if (version != 0) versions_.insert(version);
}

void InputWatch::check(const Path& path) {
  std::error_code missing;
  const uint64_t version = std::filesystem::is_regular_file(path, missing) ? file_version(path) : 0;
  const std::scoped_lock lock(guard_);
  if (const auto found = inputs_.find(key_of(path)); found != inputs_.end()) compare(path, found->second, version);
}

bool InputWatch::contains(const Path& path) const {
  const uint64_t version = file_version(path);
  const std::scoped_lock lock(guard_);
  return versions_.contains(version) || inputs_.contains(key_of(path));
}

void InputWatch::share(const Group& group) {
  const std::scoped_lock lock(guard_);
  for (auto& theirs : gather(group, std::exchange(unshared_listings_, {}))) listings_.merge(theirs);
  if (group.size() == 1) return;
  std::vector<uint64_t> mine;
  for (auto& [key, input] : inputs_) {
    if (input.origin != Origin::this_rank) continue;
    const auto digest = digests_.find(input.version);
    mine.insert(mine.end(), {key, input.version, input.exact_time, digest == digests_.end() ? 0 : digest->second});
    input.origin = Origin::shared;
  }
  for (const std::vector<uint64_t>& theirs : all_gather(group, std::move(mine))) {
    for (size_t first = 0; first < theirs.size(); first += 4) {
      const uint64_t version = theirs[first + 1], exact_time = theirs[first + 2], digest = theirs[first + 3];
      Input& input = inputs_.try_emplace(theirs[first], Input{version, 0, Origin::other_rank}).first->second;
      input.exact_time = std::max(input.exact_time, exact_time);
      if (version != 0) versions_.insert(version);
      if (digest != 0) digests_[version] = digest;
    }
  }
}

uint64_t InputWatch::exact_times() const {
  const std::scoped_lock lock(guard_);
  uint64_t sum = 0;
  for (const auto& [key, input] : inputs_) sum += input.exact_time;
  return sum;
}

void InputWatch::add_exact_time(const Path& path, uint64_t stamp) {
  const std::scoped_lock lock(guard_);
  Input& input = inputs_.at(key_of(path));
  input.exact_time = stamp;
  input.origin = Origin::this_rank;
}

std::optional<uint64_t> InputWatch::known_digest(uint64_t version) const {
  const std::scoped_lock lock(guard_);
  const auto found = digests_.find(version);
  return found == digests_.end() ? std::nullopt : std::optional(found->second);
}

void InputWatch::add_digest(const Path& path, uint64_t digest) {
  const std::scoped_lock lock(guard_);
  Input& input = inputs_.at(key_of(path));
  digests_[input.version] = digest;
  input.origin = Origin::this_rank;
}

std::optional<std::string> InputWatch::known_listing(uint64_t version) const {
  const std::scoped_lock lock(guard_);
  const auto found = listings_.find(version);
  return found == listings_.end() ? std::nullopt : std::optional(found->second);
}

void InputWatch::add_listing(uint64_t version, std::string listing) {
  const std::scoped_lock lock(guard_);
  if (digests_.contains(version)) unshared_listings_[version] = std::move(listing);
}

std::string InputWatch::save_known() const {
  const std::scoped_lock lock(guard_);
  Known known;
  const auto is_present = [&](const auto& each) { return versions_.contains(each.first); };
  std::ranges::copy_if(digests_, std::inserter(known.first, known.first.end()), is_present);
  std::ranges::copy_if(listings_, std::inserter(known.second, known.second.end()), is_present);
  if (known.first.empty()) return "";
  const std::string message = to_message(known);
  return seal_of(message) + message;
}

void InputWatch::load_known(std::string_view bytes) {
  const std::string_view seal = bytes.substr(0, seal_of("").size()), message = bytes.substr(seal.size());
  if (seal != seal_of(message)) return;
  auto [digests, listings] = from_message<Known>(std::string(message));
  const std::scoped_lock lock(guard_);
  digests_.insert(digests.begin(), digests.end());
  listings_.merge(listings);
}

uint64_t exact_times_of_inputs() {
  const InputWatch* watch = InputWatch::current();
  return watch != nullptr ? watch->exact_times() : 0;
}

void fail_as_changed(const Path& path) {
  fail("{} was changed while hfm was working on it; run the command again", path.string());
}

void refuse_to_replace_input(const Path& path) {
  const InputWatch* watch = InputWatch::current();
  if (watch != nullptr && watch->contains(path)) {
    refuse("{} is an input, so it cannot be written; choose another name", path.string());
  }
}

}  // namespace hfm
