#pragma once

// What the guards of files and of folders share.

#include <optional>
#include <string>

#include "hfm/outputs/output.h"

namespace hfm {

/// The record of an output that is about to be made. Collective, since each rank learns of the others' inputs.
OutputRecord new_record(const Context& context, const Provenance& provenance);
bool same_making(const std::optional<OutputRecord>& earlier, const OutputRecord& record);
std::string content_digest(const Path& path);

/// Finds out now, not after the work, whether a file can be made under `path`.
void require_writable(const Path& path, Path folder);
[[noreturn]] void refuse_to_replace(const Path& path, const std::optional<OutputRecord>& earlier,
                                    const OutputRecord& record);
[[noreturn]] void refuse_as_edited(const Path& path);
[[noreturn]] void refuse_as_claimed(const Path& path);
/// Refuses a file that is no longer as it was claimed, and keeps the `finished` one under another name.
void require_unchanged(const Path& target, uint64_t claimed_version, const Path& finished);

}  // namespace hfm
