#include "hfm/network/network.h"

#include <algorithm>
#include <numeric>

#include "hfm/network/passes.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Calls `work` for a few rows at a time. It says whether the threads are left to divide each image's planes.
void in_chunks(size_t rows, size_t row_bytes, const std::function<void(Range, bool divide)>& work) {
  // Whole images need no waiting between steps, so they are faster whenever there is one for each thread.
  const auto threads = size_t(thread_count());
  const bool divide = thread_division() == Division::automatic ? rows < threads : thread_division() == Division::planes;
  constexpr size_t kChunkBytes = 256 << 10;
  const size_t chunks = std::min(rows, std::max(16 * threads, rows * row_bytes / kChunkBytes));
  if (!divide) return parallel_for(chunks, [&](size_t chunk) { work(share_of(rows, chunk, chunks), false); });
  for (size_t chunk = 0; chunk < chunks; ++chunk) work(share_of(rows, chunk, chunks), true);
}

std::string array_name(size_t layer, const char* what, size_t bank, size_t banks) {
  return fmt::format("layer{}/{}{}", layer, what, banks == 1 ? "" : fmt::format("-{}", bank + 1));
}

}  // namespace

void Network::add_layer(const LayerSettings& settings, const Profiles& profiles) {
  add_layer(settings, std::vector{profiles});
}

void Network::add_layer(const LayerSettings& settings, std::vector<Profiles> banks) {
  const int number = depth() + 1, source = settings.source(number);
  layers_.push_back(std::make_shared<const Layer>(fmt::format("layer{}", number), settings, std::move(banks),
                                                  source == 0 ? Stack::of_pixels(input_) : layer_at(source).output,
                                                  source));
}

std::vector<int> Network::path_ends() const {
  std::vector<int> ends(layers_.size());
  std::iota(ends.begin(), ends.end(), 1);
  for (const auto& layer : layers_) std::erase(ends, layer->source);
  return ends;
}

std::vector<int> Network::path_to(int layer) const {
  std::vector<int> path;
  for (; layer != 0; layer = layer_at(layer).source) path.insert(path.begin(), layer);
  return path;
}

std::vector<size_t> Network::blocks(int layer) const {
  std::vector<size_t> sizes;
  for (const int end : is_joined(layer) ? path_ends() : std::vector{layer}) {
    if (end == 0 || layer_at(end).grids.empty()) {
      sizes.push_back(shape(end).cells());
      continue;
    }
    for (const int side : layer_at(end).grids)
      sizes.push_back(size_t(side) * size_t(side) * size_t(settings(end).planes));
  }
  return sizes;
}

Network Network::first(int layers) const {
  Network shorter = *this;
  shorter.layers_.resize(size_t(std::min(layers, depth())));
  return shorter;
}

const Layer& Network::layer_at(int layer) const {
  if (layer < 1 || layer > depth()) refuse("there is no layer {}: the network has {}", layer, depth());
  return *layers_[size_t(layer - 1)];
}

Shape Network::shape(int layer) const {
  if (!is_joined(layer)) return layer == 0 ? input_ : layer_at(layer).output.shape;
  const std::vector<size_t> sizes = blocks(layer);
  const size_t cells = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
  if (cells > size_t(INT32_MAX)) refuse("the paths end in {} cells, which is too many to join", cells);
  return {int(cells), 1, 1};
}

std::vector<Window> Network::scales(int layer) const {
  return layer == 0 || is_joined(layer) ? Stack::of_pixels(shape(layer)).scales : layer_at(layer).output.scales;
}

Encoding Network::encoding(int layer) const {
  if (!is_joined(layer)) return layer == 0 ? Encoding::pixel : layer_at(layer).output.encoding;
  const std::vector<int> ends = path_ends();
  for (const int end : ends) {
    if (encoding(end) == encoding(ends.front())) continue;
    refuse("paths end in layers {} and {}, but activities cannot be joined with floats", ends.front(), end);
  }
  return encoding(ends.front());
}

const LayerSettings& Network::settings(int layer) const { return layer_at(layer).settings; }
const std::vector<Profiles>& Network::banks(int layer) const { return layer_at(layer).profiles; }

Features Network::forward(const Features& input, int from, int to) const {
  if (from == to) return input;
  require_memory(double(input.rows) * double(shape(to).cells() * cell_bytes(encoding(to))),
                 fmt::format("layer {} of {} images", to, input.rows), "use fewer views, planes or cells");
  Features output(shape(to), encoding(to), input.rows);
  if (input.rows == 0) return output;
  const Passes passes(*this, input, from, to);
  in_chunks(input.rows, output.row_bytes(), [&](Range rows, bool divide) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      passes.run(PlaneView::of(input.row(row), input.shape), output.row(row), divide);
    }
  });
  return output;
}

void Network::stream(const Features& input, int from, int to,
                     const std::function<void(Range rows, const uint8_t* cells)>& take) const {
  if (input.rows == 0) return;
  if (from == to) return take({0, input.rows}, input.row(0));
  const Passes passes(*this, input, from, to);
  const size_t row_bytes = shape(to).cells() * cell_bytes(encoding(to));
  std::vector<Buffer<uint8_t>> buffers(static_cast<size_t>(thread_count()));
  in_chunks(input.rows, row_bytes, [&](Range rows, bool divide) {
    Buffer<uint8_t>& cells = buffers[divide ? 0 : size_t(thread_index())];
    cells.resize(rows.size() * row_bytes);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      passes.run(PlaneView::of(input.row(row), input.shape), &cells[(row - rows.begin) * row_bytes], divide);
    }
    take(rows, cells.data());
  });
}

Stack Network::scene_stack(Shape scene, int layer) const {
  Stack stack = Stack::of_pixels(scene);
  for (const int next : path_to(layer)) stack = layer_at(next).output_for(stack);
  return stack;
}

Shape Network::scene_shape(Shape scene, int layer) const { return scene_stack(scene, layer).shape; }

Features Network::forward_scene(const uint8_t* pixels, Shape scene, int layer, Window window) const {
  const Shape whole = scene_shape(scene, layer);
  Features output({whole.planes, window.height, window.width}, encoding(layer), 1);
  if (output.bytes.empty()) return output;
  if (scene.planes != input_.planes || window.x < 0 || window.y < 0 || window.x + window.width > whole.width ||
      window.y + window.height > whole.height) {
    fail("the window lies outside the planes of layer {}", layer);
  }

  const Passes passes(*this, scene, layer, window);
  const PlaneView view{pixels + size_t(window.y) * size_t(scene.width) + window.x,
                       {scene.planes, window.height, window.width},
                       size_t(scene.width),
                       scene.plane_cells()};
  if (layer > 0) {
    passes.run(view, output.row(0), thread_division() != Division::images);
    return output;
  }
  for (size_t row = 0; row < size_t(scene.planes) * size_t(window.height); ++row) {
    std::copy_n(
        view.data + row / size_t(window.height) * view.plane_stride + row % size_t(window.height) * view.row_stride,
        window.width, output.row(0) + row * size_t(window.width));
  }
  return output;
}

void Network::save(Bundle& bundle) const {
  for (size_t layer = 1; layer <= layers_.size(); ++layer) {
    const std::vector<Profiles>& all = banks(int(layer));
    for (size_t bank = 0; bank < all.size(); ++bank) {
      const auto& [count, shape, weights, bias] = all[bank];
      bundle.arrays[array_name(layer, "profiles", bank, all.size())] =
          Array::of(weights.data(), {size_t(count), size_t(shape.planes), size_t(shape.height), size_t(shape.width)});
      if (bias.empty()) continue;
      bundle.arrays[array_name(layer, "bias", bank, all.size())] = Array::of(bias.data(), {bias.size()});
    }
  }
}

Network Network::load(const Bundle& bundle, Shape input, const std::vector<LayerSettings>& layers) {
  if (input.cells() == 0) refuse("the input has no size");
  Network network(input);
  for (const LayerSettings& settings : layers) {
    const auto layer = size_t(network.depth()) + 1;
    std::vector<Profiles> all(size_t(settings.sizes));
    for (size_t bank = 0; bank < all.size(); ++bank) {
      const Array& stored = bundle.array(array_name(layer, "profiles", bank, all.size()), {0, 0, 0, 0});
      const auto weights = stored.values<float>();
      if (weights.empty() || weights.size() > size_t(INT32_MAX))
        refuse("layer{} has {} weights", layer, weights.size());
      all[bank].count = int(stored.shape[0]);
      all[bank].shape = {int(stored.shape[1]), int(stored.shape[2]), int(stored.shape[3])};
      all[bank].weights.assign(weights.begin(), weights.end());
      if (const std::string name = array_name(layer, "bias", bank, all.size()); bundle.arrays.contains(name)) {
        const auto bias = bundle.array(name, {stored.shape[0]}).values<float>();
        all[bank].bias.assign(bias.begin(), bias.end());
      }
    }
    network.add_layer(settings, std::move(all));
  }
  return network;
}

}  // namespace hfm
