#pragma once

// The part of OpenVINO's C interface that hfm calls. It is declared here, so that no build needs OpenVINO.

#include <cstddef>
#include <cstdint>

namespace hfm {

struct OpenVinoLibrary {
  using Handle = void*;
  using Free = void (*)(Handle);
  struct Extents {
    int64_t rank = 0;
    int64_t* extents = nullptr;
  };
  struct Interval {
    int64_t least = 0, most = 0;
  };
  struct Intervals {
    Interval rank;
    Interval* extents = nullptr;
  };

  /// Loads it on the first call. Refuses, with the way to get it, if it is not installed.
  static const OpenVinoLibrary& get();

  Handle core = nullptr;
  // Each function has OpenVINO's name without "ov_". Those that return a number return 0 for success.
  const char* (*get_last_err_msg)() = nullptr;
  int (*core_create)(Handle* core) = nullptr;
  int (*core_read_model_from_memory_buffer)(Handle core, const char*, size_t, Handle weights, Handle* model) = nullptr;
  int (*model_reshape_single_input)(Handle model, Intervals shape) = nullptr;
  int (*core_compile_model)(Handle core, Handle model, const char* device, size_t words, Handle*, ...) = nullptr;
  int (*compiled_model_create_infer_request)(Handle compiled, Handle* request) = nullptr;
  int (*infer_request_get_input_tensor)(Handle request, Handle* tensor) = nullptr;
  int (*infer_request_get_tensor)(Handle request, const char* name, Handle* tensor) = nullptr;
  int (*infer_request_infer)(Handle request) = nullptr;
  int (*tensor_get_shape)(Handle tensor, Extents* shape) = nullptr;
  int (*tensor_get_size)(Handle tensor, size_t* count) = nullptr;
  int (*tensor_data)(Handle tensor, void** data) = nullptr;
  int (*shape_free)(Extents* shape) = nullptr;
  Free model_free = nullptr, compiled_model_free = nullptr, infer_request_free = nullptr, tensor_free = nullptr;
};

}  // namespace hfm
