#pragma once

// The formulas of a layer, written out literally in doubles.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "hfm/base/random.h"
#include "hfm/network/network.h"

namespace hfm::naive {

struct Planes {
  Shape shape;
  std::vector<double> cells = std::vector<double>(shape.cells());

  double& at(int plane, int y, int x) { return cells[size_t((plane * shape.height + y) * shape.width) + size_t(x)]; }
  double or_zero(int plane, int y, int x) {
    return y < 0 || x < 0 || y >= shape.height || x >= shape.width ? 0 : at(plane, y, x);
  }
};

inline Planes planes_of(const Features& features, size_t row, Window window) {
  std::vector<float> values(features.shape.cells());
  features.values(row, values.data());
  Planes whole{features.shape, {values.begin(), values.end()}};
  Planes part{{features.shape.planes, window.height, window.width}};
  for (int plane = 0; plane < part.shape.planes; ++plane) {
    for (int y = 0; y < window.height; ++y) {
      for (int x = 0; x < window.width; ++x) part.at(plane, y, x) = whole.at(plane, window.y + y, window.x + x);
    }
  }
  return part;
}

inline Planes planes_of(const Features& features, size_t row = 0) {
  return planes_of(features, row, {0, 0, features.shape.width, features.shape.height});
}

inline double response(Planes& input, const Profiles& profiles, int index, Cell cell, int top, int left) {
  double sum = 0;
  double energy = 0;
  double distance = 0;
  const float* weight = profiles.profile(index);
  for (int plane = 0; plane < profiles.shape.planes; ++plane) {
    for (int y = 0; y < profiles.shape.height; ++y) {
      for (int x = 0; x < profiles.shape.width; ++x, ++weight) {
        const double value = input.or_zero(plane, top + y, left + x);
        sum += value * *weight;
        energy += value * value;
        distance += (value - *weight) * (value - *weight);
      }
    }
  }
  if (!profiles.bias.empty()) sum += profiles.bias[size_t(index)];
  if (cell == Cell::normalized) return energy == 0 ? 0 : std::abs(sum) / std::sqrt(energy);
  if (cell == Cell::rbf) return std::exp(-distance / (2 * std::pow(profiles.shape.width / 4.0, 2)));
  return cell == Cell::abs ? std::abs(sum) : sum;
}

/// Simple cells and their competition.
inline Planes simple_cells(Planes input, const Profiles& profiles, const LayerSettings& layer) {
  const int pad_y = layer.padded ? profiles.shape.height / 2 : 0;
  const int pad_x = layer.padded ? profiles.shape.width / 2 : 0;
  Planes out{{profiles.count, std::max(0, input.shape.height + 2 * pad_y - profiles.shape.height + 1),
              std::max(0, input.shape.width + 2 * pad_x - profiles.shape.width + 1)}};
  for (int y = 0; y < out.shape.height; ++y) {
    for (int x = 0; x < out.shape.width; ++x) {
      double best = -1e300;
      for (int p = 0; p < profiles.count; ++p) {
        best = std::max(best, out.at(p, y, x) = response(input, profiles, p, layer.cell, y - pad_y, x - pad_x));
      }
      for (int p = 0; p < profiles.count && layer.competition == Competition::winner_takes_most; ++p) {
        const double bar = layer.gamma * best + (1 - layer.gamma) * layer.theta;
        out.at(p, y, x) = best > 0 && out.at(p, y, x) >= bar ? 1 : 0;
      }
    }
  }
  return out;
}

inline Planes gaussian_pooling(Planes simple, double sigma, int height, int width) {
  Planes out{{simple.shape.planes, height, width}};
  const double radius = (6 * sigma - 1) / 2 + 1e-9;
  for (size_t cell = 0; cell < out.cells.size(); ++cell) {
    const int plane = int(cell / out.shape.plane_cells());
    const double centre_y = double(int(cell) / width % height * simple.shape.height) / height;
    const double centre_x = double(int(cell) % width * simple.shape.width) / width;
    double sum = 0;
    for (int y = int(std::ceil(centre_y - radius)); y <= centre_y + radius; ++y) {
      for (int x = int(std::ceil(centre_x - radius)); x <= centre_x + radius; ++x) {
        const double squared = (y - centre_y) * (y - centre_y) + (x - centre_x) * (x - centre_x);
        sum += simple.or_zero(plane, y, x) * std::exp(-squared / (2 * sigma * sigma));
      }
    }
    out.cells[cell] = std::tanh(sum / (sigma * std::sqrt(2 * std::numbers::pi)));
  }
  return out;
}

struct Gap {
  double mean = 0, largest = 0;
};

inline Gap gap(const Planes& a, const Planes& b) {
  if (a.shape != b.shape) return {1e9, 1e9};
  Gap found;
  for (size_t i = 0; i < a.cells.size(); ++i) {
    found.mean += std::abs(a.cells[i] - b.cells[i]) / double(a.cells.size());
    found.largest = std::max(found.largest, std::abs(a.cells[i] - b.cells[i]));
  }
  return found;
}

inline Features random_pixels(Shape shape, size_t rows, Random& random) {
  Features pixels(shape, Encoding::pixel, rows);
  for (uint8_t& cell : pixels.bytes) cell = uint8_t(random.below(256));
  return pixels;
}

/// Zero mean and about unit norm.
inline Profiles random_profiles(int count, Shape shape, Random& random) {
  Profiles profiles(count, shape);
  for (int index = 0; index < count; ++index) {
    const std::span<float> weights(profiles.profile(index), shape.cells());
    float mean = 0;
    for (float& weight : weights) {
      weight = float(random.uniform(-1.7, 1.7) / std::sqrt(double(weights.size())));
      mean += weight / float(weights.size());
    }
    for (float& weight : weights) weight -= weights.size() > 1 ? mean : 0;
  }
  return profiles;
}

}  // namespace hfm::naive
