#pragma once

#include <functional>
#include <string>

#include "hfm/audit/audit.h"
#include "hfm/audit/similar.h"
#include "hfm/outputs/output.h"

namespace hfm {

/// `audit`, with its progress saved in a folder, which ends up with the findings as CSV and with what `page` makes.
/// An empty destination writes nothing. Collective.
AuditResult audit_to_folder(const Context& context, const SharedSource& source, AuditOptions options,
                            const Destination& folder, const std::function<std::string(const AuditResult&)>& page);

/// `similar`, with its progress saved beside a file, which ends up with the neighbours as CSV. `also` is handed them
/// too. An empty destination writes nothing. Collective.
SimilarResult similar_to_file(const Context& context, const SharedSource& queries, const SharedSource& collection,
                              SimilarOptions options, const Destination& file, const NeighbourSink& also);

}  // namespace hfm
