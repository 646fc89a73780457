#include "hfm/runtime/openvino_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include "hfm/base/error.h"
#include "hfm/files/files.h"

namespace hfm {
namespace {

constexpr const char* kLibraryName = "libopenvino_c.so";

/// Where the makers' wheel may lie: in the build folder, or in the Python environment of the program or the package.
std::vector<Path> openvino_folders(const char* chosen) {
  if (chosen != nullptr) return {chosen, Path(chosen) / "libs", Path(chosen) / "openvino/libs", Path(chosen) / "lib"};
  std::error_code unknown;
  const Path program = std::filesystem::canonical("/proc/self/exe", unknown).parent_path();
  std::vector<Path> folders{program / "../openvino/libs"};
  for (const auto& python : std::filesystem::directory_iterator(program / "../lib", unknown)) {
    if (python.path().filename().string().starts_with("python"))
      folders.push_back(python.path() / "site-packages/openvino/libs");
  }
  Dl_info module{};
  if (dladdr(reinterpret_cast<void*>(&openvino_folders), &module) != 0 && Path(module.dli_fname).is_absolute()) {
    const Path package = Path(module.dli_fname).parent_path();
    folders.insert(folders.end(), {package / "../openvino/libs", package / "../../openvino/libs"});
  }
  return folders;
}

/// The wheel's libraries have their version in their names.
Path openvino_library_in(const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
      if (entry.path().filename().string().starts_with(kLibraryName)) return entry.path();
    }
  }
  return {};
}

void* open_openvino() {
  const char* chosen = std::getenv("HFM_OPENVINO");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && *chosen == '\0') chosen = nullptr;
  const Path found = openvino_library_in(openvino_folders(chosen));
  if (!found.empty()) {
    if (void* library = dlopen(found.c_str(), RTLD_NOW)) return library;
    refuse("OpenVINO cannot be loaded: {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  if (void* library = chosen == nullptr ? dlopen(kLibraryName, RTLD_NOW) : nullptr) return library;
  refuse(
      "pretrained networks need OpenVINO, which is not {}; run 'scripts/quickstart.sh --with-pretrained' or "
      "'pip install \"hfm-vision[pretrained]\"', or set HFM_OPENVINO to its folder",
      chosen != nullptr ? fmt::format("in {}", chosen) : "installed");
}

OpenVinoLibrary load_openvino() {
  void* const library = open_openvino();
  const auto bind = [library](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    if (function == nullptr) refuse("this OpenVINO is too old, since it lacks {}", name);
  };
  OpenVinoLibrary loaded;
  bind(loaded.get_last_err_msg, "ov_get_last_err_msg");
  bind(loaded.core_create, "ov_core_create");
  bind(loaded.core_read_model_from_memory_buffer, "ov_core_read_model_from_memory_buffer");
  bind(loaded.model_reshape_single_input, "ov_model_reshape_single_input");
  bind(loaded.core_compile_model, "ov_core_compile_model");
  bind(loaded.compiled_model_create_infer_request, "ov_compiled_model_create_infer_request");
  bind(loaded.infer_request_get_input_tensor, "ov_infer_request_get_input_tensor");
  bind(loaded.infer_request_get_tensor, "ov_infer_request_get_tensor");
  bind(loaded.infer_request_infer, "ov_infer_request_infer");
  bind(loaded.tensor_get_shape, "ov_tensor_get_shape");
  bind(loaded.tensor_get_size, "ov_tensor_get_size");
  bind(loaded.tensor_data, "ov_tensor_data");
  bind(loaded.shape_free, "ov_shape_free");
  bind(loaded.model_free, "ov_model_free");
  bind(loaded.compiled_model_free, "ov_compiled_model_free");
  bind(loaded.infer_request_free, "ov_infer_request_free");
  bind(loaded.tensor_free, "ov_tensor_free");
  if (loaded.core_create(&loaded.core) != 0) fail("OpenVINO cannot start: {}", printable(loaded.get_last_err_msg()));
  return loaded;
}

}  // namespace

const OpenVinoLibrary& OpenVinoLibrary::get() {
  static const OpenVinoLibrary library = load_openvino();
  return library;
}

}  // namespace hfm
