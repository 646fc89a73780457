#include "hfm/tasks/train.h"

#include "hfm/base/digest.h"
#include "hfm/outputs/bounded_store.h"
#include "hfm/outputs/model_file.h"

namespace hfm {
namespace {

constexpr uint64_t kMostSavedBytes = uint64_t{64} << 30;

Provenance training_provenance(std::string command, const Source& source, const TrainOptions& options) {
  return {std::move(command),
          {{"images", source.fingerprint()},
           {"clutter", options.clutter ? options.clutter->fingerprint() : ""},
           {"settings", Digest().add(options.recipe.json()).hex()},
           {"pictures", options.keeps_pictures ? "" : "none"},
           {"seed", std::to_string(options.seed)}}};
}

template <class Fit>
auto fit_and_write(const Context& context, const Destination& destination, const Provenance& provenance,
                   TrainOptions& options, const Fit& fit) {
  const FileOutput output(context, destination, provenance);
  options.side = output.side(context);
  const std::unique_ptr<Store> stages = destination ? bounded_store(output.checkpoint(), kMostSavedBytes, 0) : nullptr;
  options.store = stages.get();
  options.stores_data = false;
  const bool resumes = std::filesystem::exists(output.checkpoint());
  auto result = [&] {
    try {
      return fit();
    } catch (const InputError&) {
      // The same command would be refused again.
      if (!resumes && context.group.is_root()) remove_checkpoint(output.checkpoint());
      throw;
    }
  }();
  context.group.on_root([&] {
    write_model(destination.path, result.model);
    output.finish();
  });
  return result;
}

}  // namespace

TrainResult train_to_file(const Context& context, const SharedSource& source, TrainOptions options,
                          const Destination& destination) {
  Provenance provenance = training_provenance("train", *source, options);
  if (options.extractor) provenance.facts["network"] = options.extractor->fingerprint(0);
  return fit_and_write(context, destination, provenance, options, [&] { return train(context, source, options); });
}

TrainDetectorResult train_detector_to_file(const Context& context, const SharedSource& source, TrainOptions options,
                                           const std::shared_ptr<const Truth>& boxes, const Destination& destination) {
  Provenance provenance = training_provenance("train --detector", *source, options);
  provenance.facts["boxes"] = boxes ? boxes->fingerprint() : "";
  return fit_and_write(context, destination, provenance, options,
                       [&] { return train_detector(context, source, options, boxes); });
}

}  // namespace hfm
