# Defines hfm_core_dependencies. The core needs neither MPI nor an image codec; libdeflate is for the model format.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS serialization)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HFM_PACKAGES REQUIRED IMPORTED_TARGET libhwy libhwy-contrib libxxhash openblas libdeflate libutf8proc)
find_path(ARMADILLO_INCLUDE_DIR armadillo REQUIRED)

# OpenCV's own package file would need every module installed; two are enough.
find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4 opencv5 REQUIRED)
find_library(OPENCV_CORE_LIBRARY opencv_core REQUIRED)
find_library(OPENCV_IMGPROC_LIBRARY opencv_imgproc REQUIRED)

add_library(hfm_core_dependencies INTERFACE)
target_include_directories(hfm_core_dependencies SYSTEM INTERFACE ${ARMADILLO_INCLUDE_DIR} ${OPENCV_INCLUDE_DIR})
# Armadillo calls OpenBLAS directly: its wrapper library would load ARPACK and SuperLU at every start.
target_compile_definitions(hfm_core_dependencies INTERFACE
  ARMA_DONT_USE_WRAPPER ARMA_DONT_USE_ARPACK ARMA_DONT_USE_SUPERLU ARMA_DONT_USE_HDF5 ARMA_DONT_USE_OPENMP
  ARMA_WARN_LEVEL=0)
target_link_libraries(hfm_core_dependencies INTERFACE
  PkgConfig::HFM_PACKAGES OpenMP::OpenMP_CXX Threads::Threads Boost::serialization fmt::fmt
  nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ${OPENCV_IMGPROC_LIBRARY} ${OPENCV_CORE_LIBRARY})
