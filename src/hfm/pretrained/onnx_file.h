#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hfm {

struct OnnxTensor {
  std::string name;
  bool is_float = false;       ///< Of 32 bits.
  std::vector<int64_t> shape;  ///< 0 stands for an extent that the file leaves open.
};

/// What an ONNX file says of itself. Reading it needs no runtime.
struct OnnxOutline {
  std::vector<OnnxTensor> inputs, outputs;
  std::map<std::string, std::string> metadata;
  bool has_external_weights = false;
  uint32_t graph_crc32 = 0;
};

/// Refuses bytes that are cut short, or are no ONNX.
OnnxOutline read_onnx_outline(std::string_view bytes);

}  // namespace hfm
