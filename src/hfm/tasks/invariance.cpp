#include "hfm/tasks/invariance.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "hfm/base/digest.h"
#include "hfm/base/vectors.h"
#include "hfm/extractors/layer_key.h"
#include "hfm/kernels/products.h"
#include "hfm/measure/roc.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/field.h"
#include "hfm/synth/views.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

constexpr size_t kShowingsAtOnce = 32;

/// An image of a source, and where it lies on the field.
struct Showing {
  size_t image = 0;
  int label = 0;
  FieldPlace placement;
};

/// The first `views` images of each class.
std::vector<std::vector<size_t>> first_views(const Source& source, int views) {
  const Classes classes = classes_of(source);
  std::vector<std::vector<size_t>> images(classes.names.size());
  for (size_t image = 0; image < source.size(); ++image) {
    const int label = classes.of_item[image];
    if (label >= 0 && images[size_t(label)].size() < size_t(views)) images[size_t(label)].push_back(image);
  }
  return images;
}

/// What the experiment shows. No class that has the label of a template's is tested.
struct Protocol {
  const Source* template_source;
  std::vector<Showing> templates;
  std::vector<Showing> shown;  ///< The examples, class by class, then the test images.
  size_t classes = 0, examples = 0;

  Protocol(const Source& source, const InvarianceOptions& options)
      : template_source(options.templates ? options.templates.get() : &source) {
    const InvarianceSettings& settings = options.invariance;
    auto teachers = first_views(*template_source, settings.views);
    teachers.resize(std::min(teachers.size(), size_t(settings.template_classes)));
    for (const std::vector<size_t>& images : teachers) {
      for (const size_t image : images) templates.push_back({image});
    }
    if (templates.empty()) refuse("{}: the images have no labels", template_source->name());

    auto tested = first_views(source, settings.views);
    std::set<std::string> taught;
    for (const std::vector<size_t>& images : teachers) taught.insert(template_source->label(images.front()));
    const size_t kept_out =
        std::erase_if(tested, [&](const auto& images) { return taught.contains(source.label(images.front())); });
    std::erase_if(tested, [&](const auto& images) { return images.size() <= size_t(settings.examples); });
    if (tested.size() < 2) {
      refuse(
          "{}: the test needs two classes of more than {} images, beside the {} that give the templates; see "
          "invariance.template_classes",
          source.name(), settings.examples, kept_out);
    }
    classes = tested.size();
    std::vector<Showing> tests;
    for (size_t label = 0; label < classes; ++label) {
      for (size_t view = 0; view < tested[label].size(); ++view) {
        const size_t image = tested[label][view];
        if (view < size_t(settings.examples)) shown.push_back({image, int(label)});
        Random random(0, "placement", image);
        for (int again = 0; again < settings.placements && view >= size_t(settings.examples); ++again) {
          tests.push_back({image, int(label), FieldPlace::draw(settings.shift, settings.octaves, random)});
        }
      }
    }
    examples = shown.size();
    shown.insert(shown.end(), tests.begin(), tests.end());
  }
};

std::vector<Image> fields_of(const Source& source, std::span<const Showing> showings,
                             const InvarianceOptions& options) {
  InputSettings own_size = options.recipe.input;
  own_size.width = own_size.height = 0;
  std::vector<size_t> images;
  for (const Showing& showing : showings) images.push_back(showing.image);
  std::vector<Image> fields(showings.size());
  const auto unreadable = source.read(images, own_size, [&](size_t place, Image object) {
    fields[place] =
        on_field(with_mask(std::move(object), options.recipe.views), options.recipe.input.shape(),
                 uint8_t(options.invariance.background), options.invariance.object, showings[place].placement);
  });
  if (!unreadable.empty()) refuse("{}: {}: {}", source.name(), source.id(unreadable[0].index), unreadable[0].reason);
  return fields;
}

/// The last layer of `below` for some showings. It rarely depends on the seed, so the draws of templates share it.
Features planes_of(const Source& source, std::span<const Showing> showings, const Network& below,
                   const InvarianceOptions& options) {
  Digest key;
  key.add("invariance").add(source.fingerprint()).add(settings_key(options.recipe.input));
  key.add(settings_key(options.recipe.views)).add(options.invariance.object).add(options.invariance.background);
  for (const auto& [image, label, place] : showings) key.add(image).add(place.right).add(place.down).add(place.octaves);
  key.add(layer_key(below, below.depth()));
  Features planes(below.shape(below.depth()), below.encoding(below.depth()), showings.size());
  if (const auto kept = options.store != nullptr ? options.store->find(key.hex()) : nullptr) {
    std::ranges::copy(kept->array("planes", {planes.bytes.size()}).values<uint8_t>(), planes.bytes.begin());
    return planes;
  }
  const std::vector<Image> fields = fields_of(source, showings, options);
  Features pixels(below.shape(0), Encoding::pixel, fields.size());
  for (size_t row = 0; row < fields.size(); ++row) std::ranges::copy(fields[row].pixels, pixels.row(row));
  planes = below.forward(pixels);
  if (options.store != nullptr) {
    options.store->keep(key.hex(), {.arrays = {{"planes", Array::of(planes.bytes.data(), {planes.bytes.size()})}}});
  }
  return planes;
}

/// Standardised signatures, a row for each row of `planes`.
Features signatures_of(const Features& planes, const Network& network, const std::optional<Wiring>& wiring) {
  const int top = network.depth();
  const size_t length = wiring ? size_t(wiring->cells) : network.shape(top).cells();
  Features signatures({1, 1, int(length)}, Encoding::real, planes.rows);
  const Features output = network.forward(planes, std::max(top - 1, 0), top);
  parallel_for(planes.rows, [&](size_t row) {
    wiring ? wiring->pool(output.real_row(row), signatures.real_row(row))
           : output.values(row, signatures.real_row(row));
    standardise({signatures.real_row(row), length});
  });
  return signatures;
}

double purity_of(const Wiring& wiring, size_t positions) {
  const auto cells = size_t(wiring.cells);
  std::vector<size_t> counts(cells * cells);
  double wired = 0;
  for (size_t simple = 0; simple < wiring.cell_of.size(); ++simple) {
    if (wiring.cell_of[simple] == Wiring::kUnwired) continue;
    ++counts[simple / positions * cells + size_t(wiring.cell_of[simple])];
    ++wired;
  }
  std::vector<size_t> best_in_cell(cells);
  for (auto row = counts.begin(); row != counts.end(); row += ptrdiff_t(cells)) {
    const auto most = std::max_element(row, row + ptrdiff_t(cells));
    best_in_cell[size_t(most - row)] = std::max(best_in_cell[size_t(most - row)], *most);
  }
  return std::accumulate(best_in_cell.begin(), best_in_cell.end(), 0.0) / std::max(wired, 1.0);
}

/// `scores` has, for each test image, its best correlation with each class's examples.
double mean_roc_area(const Protocol& protocol, const std::vector<float>& scores) {
  double sum = 0;
  for (size_t label = 0; label < protocol.classes; ++label) {
    std::vector<float> own;
    std::vector<float> others;
    for (size_t test = 0; test < protocol.shown.size() - protocol.examples; ++test) {
      const bool is_own = protocol.shown[protocol.examples + test].label == int(label);
      (is_own ? own : others).push_back(scores[test * protocol.classes + label]);
    }
    sum += roc_area(own, std::move(others));
  }
  return sum / double(protocol.classes);
}

}  // namespace

nlohmann::ordered_json InvarianceResult::measures() const {
  nlohmann::ordered_json all{
      {"roc_area", roc_area}, {"classes", classes}, {"images", images}, {"signature_cells", signature_cells}};
  if (purity) all["purity"] = *purity;
  return all;
}

void check_invariance(const Source& source, const InvarianceOptions& options) {
  const Recipe& recipe = options.recipe;
  if (recipe.input.shape().cells() == 0) refuse("invariance needs input.width and input.height: the field's size");
  [[maybe_unused]] const Protocol protocol(source, options);
  if (options.invariance.pooling == TemplatePooling::wired) {
    if (options.trace.bootstrap > 0) refuse("trace.bootstrap needs invariance.pooling = learned or shuffled");
  } else if (recipe.layers.size() < 2 || recipe.layers.back().cell != Cell::rbf || recipe.layers.back().sizes != 1 ||
             recipe.layers.back().competition != Competition::none) {
    refuse(
        "learned pooling needs a last layer of rbf cells in one size and with no competition, such as preset hmax with "
        "layer2.sizes = 1");
  }
}

InvarianceResult invariance(const Context& context, const Source& source, const InvarianceOptions& options) {
  check_invariance(source, options);
  const Protocol protocol(source, options);
  Recipe recipe = options.recipe;
  const bool learns_pooling = options.invariance.pooling != TemplatePooling::wired;
  if (learns_pooling) {
    recipe.layers.back().pooling = Pooling::none;
    recipe.layers.back().planes += options.trace.bootstrap;
  }
  SharedSource teachers;
  context.group.together([&] {
    teachers = mapped_source("templates", fields_of(*protocol.template_source, protocol.templates, options), {});
  });
  const Network network = learn_network(context, *teachers, std::vector<int>(teachers->size()), recipe, Clutter(),
                                        options.seed, options.store);
  const int top = network.depth();
  const Network below = network.first(std::max(top - 1, 0));

  InvarianceResult result{.classes = protocol.classes, .images = protocol.shown.size() - protocol.examples};
  std::vector<float> scores;
  context.group.together([&] {
    std::optional<Wiring> wiring;
    if (learns_pooling) {
      if (network.encoding(top - 1) != Encoding::activity) refuse("learned pooling needs activities below it");
      const Patterns patterns(network.layer_at(top), options.recipe.layers.back().planes, options.trace.noise,
                              options.seed);
      const bool shuffled = options.invariance.pooling == TemplatePooling::shuffled;
      wiring = learn_by_trace(patterns, options.trace, shuffled, options.seed);
      result.purity = purity_of(*wiring, network.shape(top).plane_cells());
      wiring = bootstrap(*wiring, patterns, options.trace, options.seed);
    }
    const auto signatures = [&](Range range) {
      context.stop_if_cancelled();
      const auto showings = std::span(protocol.shown).subspan(range.begin, range.size());
      return signatures_of(planes_of(source, showings, below, options), network, wiring);
    };
    const PackedRows examples(rows_of(signatures({0, protocol.examples})));
    result.signature_cells = examples.length();
    const Range batches = context.group.share(divide_up(result.images, kShowingsAtOnce));
    for (size_t batch = batches.begin; batch < batches.end; ++batch) {
      const size_t first = protocol.examples + batch * kShowingsAtOnce;
      const Features tests = signatures({first, std::min(first + kShowingsAtOnce, protocol.shown.size())});
      std::vector<float> correlations(tests.rows * protocol.examples);
      product_matrix(Product::dot, rows_of(tests), examples, correlations.data());
      for (auto at = correlations.begin(); at != correlations.end(); at += options.invariance.examples) {
        scores.push_back(*std::max_element(at, at + options.invariance.examples));
      }
    }
    if (context.group.is_root()) result.example = fields_of(source, std::span(protocol.shown).last(1), options).front();
  });

  std::vector<float> all;
  for (const std::vector<float>& part : all_gather(context.group, scores))
    all.insert(all.end(), part.begin(), part.end());
  result.roc_area = mean_roc_area(protocol, all);
  return result;
}

}  // namespace hfm
