# Defines hfm_codecs: the libraries with which src/io reads and writes images and archives.
# They are used directly because OpenCV's imgcodecs loads some 140 libraries at every start.
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HFM_CODECS REQUIRED IMPORTED_TARGET libpng libjpeg libtiff-4>=4.5 libwebpdemux libwebp libdeflate zlib
                  libutf8proc)
add_library(hfm_codecs INTERFACE)
target_link_libraries(hfm_codecs INTERFACE PkgConfig::HFM_CODECS Iconv::Iconv)
