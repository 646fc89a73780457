# Defines hfm_files_dependencies: the libraries with which images, archives and box files are read and written.
# They are used directly because OpenCV's imgcodecs loads some 140 libraries at every start.
find_package(GIF 5.1 REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HFM_CODECS REQUIRED IMPORTED_TARGET libpng libjpeg libtiff-4>=4.5 libwebpdemux libwebp zlib libarchive)
add_library(hfm_files_dependencies INTERFACE)
target_link_libraries(hfm_files_dependencies INTERFACE PkgConfig::HFM_CODECS GIF::GIF Iconv::Iconv ${CMAKE_DL_LIBS})
pkg_check_modules(HFM_ANNOTATIONS REQUIRED IMPORTED_TARGET pugixml yaml-cpp)
target_link_libraries(hfm_files_dependencies INTERFACE PkgConfig::HFM_ANNOTATIONS)
