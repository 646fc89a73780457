#include "hfm/sweep/run_folder.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/base/digest.h"
#include "hfm/base/json.h"
#include "hfm/base/version.h"
#include "hfm/codecs/codecs.h"
#include "hfm/files/host.h"
#include "hfm/files/input_watch.h"

namespace hfm {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::chrono::seconds kHeartbeat{10}, kClaimLife{60};

constexpr std::array kTables = {"results.csv",     "summary.csv",   "failures.csv", "report.html",
                                "predictions.csv", "confusion.csv", "best.json"};

/// What `read` makes of one of our files; nothing if that is missing or damaged.
template <class Read>
auto read_record(const Path& file, Read read) -> std::optional<decltype(read(Json()))> {
  const std::optional<std::string> text = read_own_file(file);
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

struct PlannedCell {
  std::string key, name, outdated;
};

struct SavedPlan {
  std::string release, job;
  Path job_path;  ///< From the folder, so that both can move together.
  std::vector<PlannedCell> cells;
};

std::optional<SavedPlan> read_plan(const Path& folder) {
  return read_record(folder / "plan.json", [](const Json& json) {
    SavedPlan plan{json.at("version"), json.at("job"), json.value("job_path", "")};
    for (const Json& cell : json.at("cells")) {
      plan.cells.push_back({cell.at("key"), cell.at("name"), cell.value("outdated", "")});
    }
    return plan;
  });
}

Path path_from(const Path& folder, const Path& file) {
  return std::filesystem::relative(std::filesystem::absolute(file), std::filesystem::absolute(folder));
}

/// Whether the job is the one that wrote the folder, though it may have been edited, renamed or moved.
bool is_same_job(const Plan& plan, const SavedPlan& earlier, const Path& folder) {
  if (path_from(folder, plan.job.file) == earlier.job_path) return true;
  std::set<std::string_view> keys;
  for (const SweepCell& cell : plan.cells) keys.insert(cell.key);
  const auto shared =
      size_t(std::ranges::count_if(earlier.cells, [&](const PlannedCell& cell) { return keys.contains(cell.key); }));
  if (!earlier.job_path.empty() && std::filesystem::exists(folder / earlier.job_path)) {
    return shared == earlier.cells.size();
  }
  return shared > 0 || earlier.job == plan.job.file.filename().string();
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
  if (force_) return;
  if (const std::optional<SavedPlan> earlier = read_plan(path_)) {
    if (is_same_job(plan, *earlier, path_)) return;
    refuse("{} holds the results of {}; choose another folder, or replace its tables with `force`", path_.string(),
           earlier->job_path.empty() ? earlier->job : (path_ / earlier->job_path).lexically_normal().string());
  }
  std::vector<std::string> names(kTables.begin(), kTables.end());
  names.emplace_back("plan.json");
  for (const std::string& name : names) {
    // Another run may have written its plan meanwhile.
    if (std::filesystem::exists(path_ / name) && !read_plan(path_)) {
      refuse("{} was not made by 'hfm run'; choose another folder, or replace it with `force`",
             (path_ / name).string());
    }
  }
}

FolderOutput RunFolder::claim_tables(const Context& context) const {
  refuse_to_replace_input(path_ / "plan.json");
  if (const std::string earlier = release(); !earlier.empty() && !is_claimed()) {
    for (const char* name : kTables) set_aside(context, path_ / name, earlier);
  }
  std::vector<std::string> names(kTables.begin(), kTables.end());
  names.emplace_back("pictures/");
  return {context.alone(), {path_, force_}, {"run"}, std::move(names), FolderOutput::Claim::in_turn};
}

std::string RunFolder::release() const { return read_plan(path_).value_or(SavedPlan()).release; }

void RunFolder::load_known_inputs() const {
  if (InputWatch* watch = InputWatch::current()) watch->load_known(read_own_file(known_inputs_file()).value_or(""));
}

std::map<std::string, std::string> RunFolder::outdated_cells() const {
  const SavedPlan plan = read_plan(path_).value_or(SavedPlan());
  std::map<std::string, std::string> keys;
  for (const PlannedCell& cell : plan.cells) {
    const bool left = plan.release != version() && std::filesystem::exists(cell_file(cell.key));
    if (left || !cell.outdated.empty()) keys[cell.name] = left ? cell.key : cell.outdated;
  }
  return keys;
}

void RunFolder::write_plan(const Plan& plan) const {
  const std::map<std::string, std::string> outdated = outdated_cells();
  Json cells = Json::array();
  for (const SweepCell& cell : plan.cells) {
    cells.push_back({{"key", cell.key}, {"name", plan.name(cell)}});
    const auto old = outdated.find(plan.name(cell));
    if (old != outdated.end() && old->second != cell.key) cells.back()["outdated"] = old->second;
  }
  const auto update = [](const Path& file, const std::string& text) {
    if (read_own_file(file).value_or("") != text) write_file(file, text);
  };
  const Json json = {{"format", kFormatVersion},
                     {"version", version()},
                     {"job", plan.job.file.filename().string()},
                     {"job_path", path_from(path_, plan.job.file).string()},
                     {"cells", std::move(cells)}};
  update(path_ / "plan.json", json_text(json) + "\n");
  if (const InputWatch* watch = InputWatch::current()) update(known_inputs_file(), watch->save_known());
  std::filesystem::create_directories(path_ / "cells");
}

void RunFolder::save(const Plan& plan, const SweepCell& cell, const CellResult& outcome, double seconds) const {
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
  for (const auto& [name, value] : outcome.measures) record["measures"][name] = value;
  for (const Curve& curve : outcome.curves) {
    record["curves"].push_back({{"name", curve.name},
                                {"x_title", curve.x_title},
                                {"y_title", curve.y_title},
                                {"log_x", curve.log_x},
                                {"x", curve.x},
                                {"y", curve.y}});
  }
  for (const Picture& picture : outcome.pictures) {
    if (picture.image.pixels.empty()) continue;
    record["pictures"].push_back({{"caption", picture.caption}, {"file", save_picture(path_, picture.image)}});
  }
  if (!outcome.trained_settings.empty()) record["trained_settings"] = outcome.trained_settings;
  for (const auto& [labels, count] : outcome.confusion.counts)
    record["confusion"].push_back({labels.first, labels.second, count});
  if (!outcome.predictions.empty()) write_file(predictions_file(cell.key), outcome.predictions);
  write_file(cell_file(cell.key), json_text(record) + "\n");
  forget_failure(cell.key);
}

std::optional<SavedCell> RunFolder::load(const std::string& key) const {
  return read_record(cell_file(key), [&](const Json& record) {
    SavedCell cell{
        .version = record.at("version"), .seconds = record.at("seconds"), .settings = json_text(record.at("settings"))};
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
    cell.trained_settings = record.value("trained_settings", "");
    for (const Json& entry : record.value("confusion", Json::array())) {
      cell.confusion.counts[{entry.at(0), entry.at(1)}] = entry.at(2);
    }
    return cell;
  });
}

std::string RunFolder::predictions(const std::string& key) const {
  return read_own_file(predictions_file(key)).value_or("");
}

void RunFolder::save_failure(const std::string& key, const std::string& cause) const {
  write_file(failure_file(key), cause);
}

std::optional<std::string> RunFolder::failure(const std::string& key) const { return read_own_file(failure_file(key)); }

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
  if (const std::optional<SavedCell> saved = load(key)) return {name, CellState::done, "", saved->version};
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
  for (const PlannedCell& cell : plan->cells) {
    CellStatus& status = all.emplace_back(status_of(cell.key, cell.name));
    if (status.state != CellState::missing || !status.detail.empty() || cell.outdated.empty()) continue;
    if (const auto kept = load(cell.outdated))
      status.detail = fmt::format("the result of hfm {} is kept", kept->version);
  }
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
