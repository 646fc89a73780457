# Defines hfm_codecs: the libraries with which src/io reads and writes images and archives.
find_package(PkgConfig REQUIRED)
pkg_check_modules(HFM_CODECS REQUIRED IMPORTED_TARGET libpng libjpeg)
add_library(hfm_codecs INTERFACE)
target_link_libraries(hfm_codecs INTERFACE PkgConfig::HFM_CODECS)
