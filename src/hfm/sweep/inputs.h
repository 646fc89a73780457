#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "hfm/base/settings.h"
#include "hfm/data/source.h"
#include "hfm/files/files.h"
#include "hfm/parallel/context.h"
#include "hfm/sources/open_source.h"

namespace hfm {

/// Whether a key of `[data]` names files, as opposed to an option such as `label_pattern`.
bool names_files(const std::string& data_key, const std::string& value);

/// The `[data]` of one combination of a job. Whatever is opened through it is opened once for the whole job, and its
/// fingerprint becomes part of the cell's key. Names are those in `[data]`, such as "train". Opening is collective.
class Inputs {
 public:
  struct Opened {
    std::shared_ptr<const void> object;
    std::string fingerprint;
  };
  using OpenedInputs = std::map<std::string, Opened>;

  /// `data` holds the assignments by their names. Several paths are separated by line breaks.
  Inputs(const Context& context, std::string job_name, std::map<std::string, Assignment> data, OpenedInputs& opened);

  const Context& context() const { return context_; }
  /// For messages.
  const std::string& job_name() const { return job_name_; }
  bool has(const std::string& name) const { return data_.contains(name); }
  /// A value that is no file. Empty if the job gives none.
  std::string text(const std::string& name);
  /// A file that the experiment reads later. These three refuse a name that the job does not give.
  Path file(const std::string& name);
  /// Labelled by `labels`, `label_pattern` and so on; `test_labels` holds for "test" alone, and likewise for others.
  SharedSource images(const std::string& name);
  /// Images whose labels do not matter, such as clutter.
  SharedSource unlabelled_images(const std::string& name);

  /// For other kinds of input. `open` is called once for each different `identity`.
  template <class T>
  std::shared_ptr<const T> custom(const std::string& name, const std::string& identity,
                                  const std::function<Opened()>& open) {
    return std::static_pointer_cast<const T>(fetch(name, identity, open));
  }
  /// Runs a check once for each different `identity` in the job.
  void check_once(const std::string& identity, const std::function<void()>& check);
  SourceOptions source_options(const std::string& name);
  static std::string identity_of(const SourceOptions& options);

  /// By name, for all that was asked for.
  const std::map<std::string, std::string>& fingerprints() const { return fingerprints_; }
  /// Refuses a key that nobody asked for.
  void refuse_unused() const;

 private:
  const Assignment* find(const std::string& name);
  const Assignment& required(const std::string& name);
  std::shared_ptr<const void> fetch(const std::string& name, const std::string& identity,
                                    const std::function<Opened()>& open);
  SharedSource fetch_source(const std::string& name, const SourceOptions& options);
  std::vector<std::string> paths(const std::string& name);

  const Context& context_;
  std::string job_name_;
  std::map<std::string, Assignment> data_;
  OpenedInputs& opened_;
  std::set<std::string> asked_;
  std::map<std::string, std::string> fingerprints_;
};

}  // namespace hfm
