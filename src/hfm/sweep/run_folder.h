#pragma once

#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "hfm/outputs/output.h"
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
  std::string settings;  ///< As JSON.
  std::string trained_settings;
  Confusion confusion;
};

enum class CellState { done, running, failed, missing };

struct CellStatus {
  std::string name;
  CellState state = CellState::missing;
  std::string detail;   ///< The cause of a failure, or where a cell runs or was cut off.
  std::string release;  ///< That computed it, if it is done.
};

/// The folder of a sweep. Each file appears whole and is named by its cell's key, so any number of processes may
/// work here at once, and be killed at any moment, without locks.
class RunFolder {
 public:
  static constexpr int kFormatVersion = 1;

  /// With `force`, the tables of another job, and edited ones, are replaced.
  explicit RunFolder(Path path, bool force = false) : path_(std::move(path)), force_(force) {}

  const Path& path() const { return path_; }
  Path slurm_folder() const { return path_ / "slurm"; }

  /// Refuses a folder that holds the tables of something else. It changes nothing.
  void check_owner(const Plan& plan) const;
  /// Makes this the plan that `status` describes.
  void write_plan(const Plan& plan) const;
  /// Refuses tables that were edited, and guards them for as long as the result lives. For one rank.
  FolderOutput claim_tables(const Context& context) const;
  /// Whether the tables were ever claimed.
  bool is_claimed() const { return std::filesystem::exists(record_file()); }
  /// The release that wrote the plan; empty if there is none.
  std::string release() const;
  /// Lets the InputWatch skip the files that an earlier run has read.
  void load_known_inputs() const;
  /// By the names of cells, the keys of results that another release left, and this one computes anew.
  std::map<std::string, std::string> outdated_cells() const;
  /// Refuses a folder with no plan.
  std::vector<CellStatus> status() const;

  void save(const Plan& plan, const SweepCell& cell, const CellResult& outcome, double seconds) const;
  /// Nothing if the cell is missing or damaged. Refuses one from a later format.
  std::optional<SavedCell> load(const std::string& key) const;
  /// A fold's rows of CSV; empty if it kept none.
  std::string predictions(const std::string& key) const;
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
  Path predictions_file(const std::string& key) const { return path_ / "cells" / (key + ".csv"); }
  Path failure_file(const std::string& key) const { return path_ / "cells" / (key + ".failed"); }
  Path claim_file(const std::string& key) const { return path_ / "cells" / (key + ".running"); }
  Path record_file() const { return path_ / OutputRecord::kNameInFolder; }
  Path known_inputs_file() const { return path_ / "cache" / "inputs"; }
  CellStatus status_of(const std::string& key, const std::string& name) const;

  Path path_;
  bool force_;
};

}  // namespace hfm
