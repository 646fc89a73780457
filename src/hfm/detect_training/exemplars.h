#pragma once

// Single objects, from which synthetic scenes and the views of the thesis's detector are made.

#include "hfm/data/source.h"
#include "hfm/detect/calibration.h"
#include "hfm/synth/scenes.h"

namespace hfm {

/// An object at the patch's size, with a mask. One that had none fades out over a rim beyond its box.
struct Exemplar {
  Image image;
  int edge = 0;  ///< The rim's width.
  int label = 0;
  size_t origin = 0;  ///< Its image's place in the source.
  bool held_out = false;

  /// Without the rim.
  Image patch() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& image& edge& label& origin;
  }
};

struct ExemplarSet {
  InputSettings input;      ///< With the patch's size.
  Calibration calibration;  ///< The trained size and the scales.
  std::vector<std::string> labels;
  std::vector<Exemplar> exemplars;
  std::vector<Image> backgrounds;  ///< Scenes with their boxes painted over, at the patch's scale.
  std::vector<Unreadable> unreadable;
  size_t attempted = 0;  ///< How many of the source's images were needed.

  std::vector<int> exemplar_labels() const;
  size_t held_out() const;
};

/// From images that each show one object: at most `most` of them. `input` gives a size. Collective.
ExemplarSet exemplars_from_images(const Context& context, const Source& source, const InputSettings& input,
                                  const ViewSettings& views, size_t most, uint64_t seed);

/// From at most `most` of the boxes in scenes. Where `input` gives no size, it follows from them. Collective.
ExemplarSet exemplars_from_boxes(const Context& context, const Source& source, const Truth& truth,
                                 const InputSettings& input, size_t most, uint64_t seed);

}  // namespace hfm
