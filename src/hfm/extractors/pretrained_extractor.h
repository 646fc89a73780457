#pragma once

#include "hfm/extractors/extractor.h"
#include "hfm/pretrained/pretrained_network.h"

namespace hfm {

/// A pretrained network as an extractor of one layer, 0, which holds its embeddings. Of `input` it takes the mapping of
/// values alone.
SharedExtractor pretrained_extractor(SharedPretrained network, const InputSettings& input);

/// The same, with what `input` leaves open chosen to suit a source. Images of eight bits keep their values, which is
/// how the network was trained. Collective.
SharedExtractor pretrained_extractor(const Context& context, SharedPretrained network, const Source& source,
                                     InputSettings input = {});

/// Null unless the extractor is one of those.
const PretrainedNetwork* pretrained_in(const Extractor& extractor);

}  // namespace hfm
