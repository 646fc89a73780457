#pragma once

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "hfm/sweep/plan.h"

namespace hfm {

/// A finished cell, as read back.
struct SavedCell {
  struct PictureFile {
    std::string caption;
    Path path;
  };
  std::vector<std::pair<std::string, double>> measures;
  std::vector<Curve> curves;
  std::vector<PictureFile> pictures;
  std::string version;
  double seconds = 0;
};

enum class CellState { done, running, failed, missing };

struct CellStatus {
  std::string name;
  CellState state = CellState::missing;
  std::string detail;  ///< The cause of a failure, or where a cell runs or was cut off.
};

/// The folder of a sweep. Each file appears whole and is named by its cell's key, so any number of processes may
/// work here at once, and be killed at any moment, without locks.
class RunFolder {
 public:
  static constexpr int kFormatVersion = 1;

  explicit RunFolder(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  Path slurm_folder() const { return path_ / "slurm"; }

  /// Refuses a folder that holds the tables of something else. It changes nothing.
  void check_owner(const Plan& plan) const;
  /// Makes this the plan that `status` describes.
  void write_plan(const Plan& plan) const;
  /// Refuses a folder with no plan.
  std::vector<CellStatus> status() const;

  void save(const Plan& plan, const SweepCell& cell, const Findings& findings, double seconds) const;
  /// Nothing if the cell is missing or damaged. Refuses one from a later format.
  std::optional<SavedCell> load(const std::string& key) const;
  void save_failure(const std::string& key, const std::string& cause) const;
  std::optional<std::string> failure(const std::string& key) const;
  void forget_failure(const std::string& key) const;

  /// Tells others, while it lives, that a cell is being computed. It only saves work: nothing depends on it.
  class Claim {
   public:
    Claim(const RunFolder& folder, const std::string& key);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    /// False if a living process has a claim too, or a killed one left it.
    bool is_first() const { return first_; }
    /// Makes an earlier claim this process's own.
    void take_over();

   private:
    void keep_fresh();

    Path file_;
    bool first_ = false;
    std::jthread heartbeat_;
  };

 private:
  Path cell_file(const std::string& key) const { return path_ / "cells" / (key + ".json"); }
  Path failure_file(const std::string& key) const { return path_ / "cells" / (key + ".failed"); }
  Path claim_file(const std::string& key) const { return path_ / "cells" / (key + ".running"); }
  CellStatus status_of(const std::string& key, const std::string& name) const;

  Path path_;
};

}  // namespace hfm
