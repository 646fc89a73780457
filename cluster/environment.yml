# Everything that hfm needs to build and pass its tests, for users without root. scripts/quickstart.sh makes it by itself.
name: hfm
channels: [conda-forge, nodefaults]
dependencies:
  - gcc
  - gxx
  - cmake
  - ninja
  - pkg-config
  - openmpi
  - armadillo
  - openblas=*=*openmp*
  - libboost-devel
  - libhwy
  - cli11
  - tomlplusplus
  - nlohmann_json
  - fmt
  - xxhash
  - libopencv=*=headless*
  - libpng
  - giflib
  - libjpeg-turbo
  - libtiff
  - libwebp-base
  - libdeflate
  - zlib
  - libarchive
  - libutf8proc
  - libiconv
  - gtest
  - gmock
  - python
  - pytest
  - pytest-xdist
  - numpy
  - pillow
