#include "hfm/network/network.h"

#include <array>

#include "hfm/network/layer_pass.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

PlaneView view_of(const uint8_t* data, Shape shape) { return {data, shape, size_t(shape.width), shape.plane_cells()}; }

/// Takes one image through the passes. What lies between them stays in cache.
void run_passes(const std::vector<LayerPass>& passes, PlaneView input, uint8_t* output, bool divide) {
  thread_local std::array<Buffer<uint8_t>, 2> between;
  for (size_t i = 0; i + 1 < passes.size(); ++i) {
    uint8_t* const planes = at_least(between[i % 2], passes[i].output_shape().cells() * sizeof(float));
    passes[i].run(input, planes, divide);
    input = view_of(planes, passes[i].output_shape());
  }
  passes.back().run(input, output, divide);
}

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
  layers_.push_back(std::make_shared<const Layer>(fmt::format("layer{}", depth() + 1), settings, std::move(banks),
                                                  layers_.empty() ? Stack::of_pixels(input_) : layers_.back()->output));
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

Shape Network::shape(int layer) const { return layer == 0 ? input_ : layer_at(layer).output.shape; }

std::vector<Window> Network::scales(int layer) const {
  return layer == 0 ? Stack::of_pixels(input_).scales : layer_at(layer).output.scales;
}

Encoding Network::encoding(int layer) const { return layer == 0 ? Encoding::pixel : layer_at(layer).output.encoding; }
const LayerSettings& Network::settings(int layer) const { return layer_at(layer).settings; }
const std::vector<Profiles>& Network::banks(int layer) const { return layer_at(layer).profiles; }

std::vector<LayerPass> Network::passes_for(const Features& input, int from, int to) const {
  if (input.shape != shape(from) || input.encoding != encoding(from) || from > to) {
    fail("these planes are not those of layer {}", from);
  }
  std::vector<LayerPass> passes;
  for (int layer = from + 1; layer <= to; ++layer) passes.emplace_back(layer_at(layer), layer_at(layer).input);
  return passes;
}

Features Network::forward(const Features& input, int from, int to) const {
  if (from == to) return input;
  require_memory(double(input.rows) * double(shape(to).cells() * cell_bytes(encoding(to))),
                 fmt::format("layer {} of {} images", to, input.rows), "use fewer views, planes or cells");
  Features output(shape(to), encoding(to), input.rows);
  if (input.rows == 0) return output;
  const std::vector<LayerPass> passes = passes_for(input, from, to);
  in_chunks(input.rows, output.row_bytes(), [&](Range rows, bool divide) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      run_passes(passes, view_of(input.row(row), input.shape), output.row(row), divide);
    }
  });
  return output;
}

void Network::stream(const Features& input, int from, int to,
                     const std::function<void(Range rows, const uint8_t* cells)>& take) const {
  if (input.rows == 0) return;
  if (from == to) return take({0, input.rows}, input.row(0));
  const std::vector<LayerPass> passes = passes_for(input, from, to);
  const size_t row_bytes = shape(to).cells() * cell_bytes(encoding(to));
  std::vector<Buffer<uint8_t>> buffers(static_cast<size_t>(thread_count()));
  in_chunks(input.rows, row_bytes, [&](Range rows, bool divide) {
    Buffer<uint8_t>& cells = buffers[divide ? 0 : size_t(thread_index())];
    cells.resize(rows.size() * row_bytes);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      run_passes(passes, view_of(input.row(row), input.shape), &cells[(row - rows.begin) * row_bytes], divide);
    }
    take(rows, cells.data());
  });
}

Shape Network::scene_shape(Shape scene, int layer) const {
  Stack stack = Stack::of_pixels(scene);
  for (int next = 1; next <= layer; ++next) stack = layer_at(next).output_for(stack);
  return stack.shape;
}

Features Network::forward_scene(const uint8_t* pixels, Shape scene, int layer, Window window) const {
  std::vector<Stack> stacks{Stack::of_pixels(scene)};
  for (int next = 1; next <= layer; ++next) stacks.push_back(layer_at(next).output_for(stacks.back()));
  const Shape whole = stacks.back().shape;
  Features output({whole.planes, window.height, window.width}, encoding(layer), 1);
  if (output.bytes.empty()) return output;
  if (scene.planes != input_.planes || window.x < 0 || window.y < 0 || window.x + window.width > whole.width ||
      window.y + window.height > whole.height) {
    fail("the window lies outside the planes of layer {}", layer);
  }

  // Each layer's window follows from what the next one reads.
  std::vector<LayerPass> backwards;
  for (int next = layer; next >= 1; --next) {
    window = backwards.emplace_back(layer_at(next), stacks[size_t(next - 1)], window).reads();
  }
  const PlaneView view{pixels + size_t(window.y) * size_t(scene.width) + window.x,
                       {scene.planes, window.height, window.width},
                       size_t(scene.width),
                       scene.plane_cells()};
  if (layer > 0) {
    const std::vector<LayerPass> passes(std::make_move_iterator(backwards.rbegin()),
                                        std::make_move_iterator(backwards.rend()));
    run_passes(passes, view, output.row(0), thread_division() != Division::images);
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
