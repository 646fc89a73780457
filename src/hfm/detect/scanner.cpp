#include "hfm/detect/scanner.h"

#include <cmath>

#include "hfm/base/error.h"
#include "hfm/network/layer_pass.h"

namespace hfm {
namespace {

const Network& fit_for_scenes(const Network& network) {
  check_for_scenes(network);
  const int last = network.depth();
  if (network.encoding(last) == Encoding::real && network.settings(last).pooling != Pooling::gaussian) {
    refuse("a detector reads bounded activities, so layer{} needs competition or Gaussian pooling", last);
  }
  return network;
}

Stack stack_of(Shape shape, Encoding encoding) {
  Stack stack = Stack::of_pixels(shape);
  stack.encoding = encoding;
  return stack;
}

}  // namespace

Scanner::Scanner(const Network& network, const DetectorSettings& settings, int tile)
    : network_(fit_for_scenes(network)), settings_(settings), tile_(tile), grid_(network, !settings.is_plain()) {}

Scanner Scanner::with(const LinearFunctions& functions) const {
  Profiles profiles(int(functions.bias.size()), grid_.window());
  profiles.weights = functions.weights;
  profiles.bias = functions.bias;
  const bool pooled = settings_.sigma > 0;
  const LayerSettings last{.planes = profiles.count,
                           .competition = Competition::none,
                           .pooling = pooled ? Pooling::gaussian : Pooling::none,
                           .sigma = std::max(settings_.sigma, 0.17),
                           .padded = false};
  Scanner scanner = *this;
  scanner.last_ = std::make_shared<const Layer>("the detector", last, std::vector{std::move(profiles)},
                                                stack_of(grid_.window(), space(0).encoding));
  return scanner;
}

Level Scanner::level(const Image& scene, int width, int height) const {
  const auto rim = [&](int side) { return int(std::lround(settings_.overhang * side)); };
  return {scene, width, height, rim(grid_.patch().width), rim(grid_.patch().height)};
}

Features Scanner::responses(const Features& features, Window window) const {
  const LayerPass pass(*last_, stack_of(features.shape, features.encoding), window);
  const Window read = pass.reads();
  const size_t first = size_t(read.y) * size_t(features.shape.width) + size_t(read.x);
  Features out(pass.output_shape(), Encoding::real, 1);
  pass.run({features.row(0) + first * cell_bytes(features.encoding),
            {features.shape.planes, read.height, read.width},
            size_t(features.shape.width),
            features.shape.plane_cells()},
           out.row(0), true);
  return out;
}

Features Scanner::responses(const Features& features) const {
  const Shape spots = grid_.spots(features.shape);
  return responses(features, {0, 0, spots.width, spots.height});
}

BestResponses Scanner::best_responses(const Features& features) const {
  BestResponses best(grid_.spots(features.shape));
  for_each_part(best.shape, std::max(1, int(tile_ / grid_.stride_x())), [&](Window part) {
    best.take(responses(features, part), {part.x, part.y});
  });
  return best;
}

}  // namespace hfm
