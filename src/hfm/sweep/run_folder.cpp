#include "hfm/sweep/run_folder.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/base/digest.h"
#include "hfm/base/version.h"
#include "hfm/codecs/codecs.h"
#include "hfm/files/host.h"

namespace hfm {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::chrono::seconds kHeartbeat{10}, kClaimLife{60};

std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }

/// Nothing if the file is not there, which may change at any moment.
std::optional<std::string> content_of(const Path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) return std::nullopt;
  return std::string(std::istreambuf_iterator<char>(stream), {});
}

/// What `read` makes of one of our files; nothing if that is missing or damaged.
template <class Read>
auto read_record(const Path& file, Read read) -> std::optional<decltype(read(Json()))> {
  const std::optional<std::string> text = content_of(file);
  if (!text) return std::nullopt;
  try {
    const Json json = Json::parse(*text);
    if (json.at("format").get<int>() > RunFolder::kFormatVersion) {
      refuse("{}: written by hfm {}, in a format that this release cannot read", file.string(),
             json.value("version", "?"));
    }
    return read(json);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

/// JSON writes what is not finite as null.
double number_of(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

std::vector<double> numbers_of(const Json& json) {
  std::vector<double> numbers;
  for (const Json& item : json) numbers.push_back(number_of(item));
  return numbers;
}

struct SavedPlan {
  std::string job;
  std::vector<std::pair<std::string, std::string>> cells;  ///< Keys and names.
};

std::optional<SavedPlan> read_plan(const Path& folder) {
  return read_record(folder / "plan.json", [](const Json& json) {
    SavedPlan plan{json.at("job")};
    for (const Json& cell : json.at("cells")) plan.cells.emplace_back(cell.at("key"), cell.at("name"));
    return plan;
  });
}

/// Pictures are named by their content, since many cells have the same.
std::string save_picture(const Path& folder, const Image& image) {
  Digest digest;
  digest.add(image.shape.width).add(image.shape.height).add(image.pixels.data(), image.pixels.size());
  std::string name = fmt::format("pictures/{}.png", digest.hex());
  if (!std::filesystem::exists(folder / name)) write_file(folder / name, encode_png(image));
  return name;
}

std::string claim_text() { return fmt::format("{} {}\n", host_name(), ::getpid()); }

}  // namespace

void RunFolder::check_owner(const Plan& plan) const {
  const std::optional<SavedPlan> earlier = read_plan(path_);
  if (!earlier) {
    for (const char* name : {"results.csv", "summary.csv", "failures.csv", "report.html", "plan.json"}) {
      if (std::filesystem::exists(path_ / name) && !read_plan(path_)) {
        refuse("{} was not made by 'hfm run'; choose another folder, or replace it with `force`",
               (path_ / name).string());
      }
    }
    return;
  }
  if (earlier->job == plan.job.file.filename().string()) return;
  std::set<std::string_view> keys;
  for (const SweepCell& cell : plan.cells) keys.insert(cell.key);
  if (std::ranges::none_of(earlier->cells, [&](const auto& cell) { return keys.contains(cell.first); })) {
    refuse("{} holds the results of {}; choose another folder, or replace its tables with `force`", path_.string(),
           earlier->job);
  }
}

void RunFolder::write_plan(const Plan& plan) const {
  Json cells = Json::array();
  for (const SweepCell& cell : plan.cells) cells.push_back({{"key", cell.key}, {"name", plan.name(cell)}});
  const std::string text = json_text({{"format", kFormatVersion},
                                      {"version", version()},
                                      {"job", plan.job.file.filename().string()},
                                      {"cells", std::move(cells)}});
  if (content_of(path_ / "plan.json") != text) write_file(path_ / "plan.json", text);
  std::filesystem::create_directories(path_ / "cells");
}

void RunFolder::save(const Plan& plan, const SweepCell& cell, const Findings& findings, double seconds) const {
  const Setup& setup = plan.setups[cell.setup];
  Json record = {{"format", kFormatVersion},
                 {"version", version()},
                 {"task", setup.kind->name},
                 {"name", plan.name(cell)},
                 {"seed", cell.seed},
                 {"fold", cell.fold + 1},
                 {"finished", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                 {"seconds", seconds},
                 {"host", host_name()},
                 {"settings", Json::parse(setup.recipe_json)},
                 {"decisions", setup.experiment->decisions},
                 {"inputs", setup.fingerprints},
                 {"measures", Json::object()},
                 {"curves", Json::array()},
                 {"pictures", Json::array()}};
  record["settings"].update(Json::parse(setup.own_json));
  for (const auto& [name, value] : findings.measures) record["measures"][name] = value;
  for (const Curve& curve : findings.curves) {
    record["curves"].push_back({{"name", curve.name},
                                {"x_title", curve.x_title},
                                {"y_title", curve.y_title},
                                {"log_x", curve.log_x},
                                {"x", curve.x},
                                {"y", curve.y}});
  }
  for (const Picture& picture : findings.pictures) {
    if (picture.image.pixels.empty()) continue;
    record["pictures"].push_back({{"caption", picture.caption}, {"file", save_picture(path_, picture.image)}});
  }
  write_file(cell_file(cell.key), json_text(record));
  forget_failure(cell.key);
}

std::optional<SavedCell> RunFolder::load(const std::string& key) const {
  return read_record(cell_file(key), [&](const Json& record) {
    SavedCell cell{.version = record.at("version"), .seconds = record.at("seconds")};
    for (const auto& measure : record.at("measures").items()) {
      cell.measures.emplace_back(measure.key(), number_of(measure.value()));
    }
    for (const Json& curve : record.at("curves")) {
      cell.curves.push_back({curve.at("name"), curve.at("x_title"), curve.at("y_title"), numbers_of(curve.at("x")),
                             numbers_of(curve.at("y")), curve.at("log_x")});
    }
    for (const Json& picture : record.at("pictures")) {
      cell.pictures.push_back(
          {picture.at("caption"), path_ / "pictures" / Path(picture.at("file").get<std::string>()).filename()});
    }
    return cell;
  });
}

void RunFolder::save_failure(const std::string& key, const std::string& cause) const {
  write_file(failure_file(key), cause);
}

std::optional<std::string> RunFolder::failure(const std::string& key) const { return content_of(failure_file(key)); }

void RunFolder::forget_failure(const std::string& key) const {
  std::error_code ignored;
  std::filesystem::remove(failure_file(key), ignored);
}

CellStatus RunFolder::status_of(const std::string& key, const std::string& name) const {
  std::string host;
  pid_t process = 0;
  std::ifstream(claim_file(key)) >> host >> process;
  std::error_code gone;
  const auto touched = std::filesystem::last_write_time(claim_file(key), gone);
  if (load(key)) return {name, CellState::done};
  // A claim is empty if its process was killed just as it made it.
  if (!gone && process > 0) {
    const bool fresh = std::filesystem::file_time_type::clock::now() - touched < kClaimLife;
    const bool dead = host == host_name() && ::kill(process, 0) != 0 && errno == ESRCH;
    if (fresh && !dead) return {name, CellState::running, "on " + host};
    return {name, CellState::missing, "cut off on " + host};
  }
  if (const auto cause = failure(key)) return {name, CellState::failed, *cause};
  return {name, CellState::missing};
}

std::vector<CellStatus> RunFolder::status() const {
  const std::optional<SavedPlan> plan = read_plan(path_);
  if (!plan) refuse("{}: not a folder that 'hfm run' wrote: it has no readable plan.json", path_.string());
  std::vector<CellStatus> all;
  for (const auto& [key, name] : plan->cells) all.push_back(status_of(key, name));
  return all;
}

RunFolder::Claim::Claim(const RunFolder& folder, const std::string& key) : file_(folder.claim_file(key)) {
  if (std::FILE* created = std::fopen(file_.c_str(), "wx")) {
    std::fputs(claim_text().c_str(), created);
    std::fclose(created);
    first_ = true;
    keep_fresh();
  }
}

void RunFolder::Claim::take_over() {
  if (first_) return;
  std::ofstream(file_) << claim_text();
  keep_fresh();
}

void RunFolder::Claim::keep_fresh() {
  heartbeat_ = std::jthread([file = file_](const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      std::error_code ignored;
      std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), ignored);
    }
  });
}

RunFolder::Claim::~Claim() {
  std::error_code ignored;
  if (heartbeat_.joinable()) std::filesystem::remove(file_, ignored);
}

}  // namespace hfm
