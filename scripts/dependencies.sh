# shellcheck shell=bash
# What the other scripts share: getting the libraries, building and testing. Source it from the top of the checkout.

build_packages=(g++ cmake ninja-build pkg-config libopenmpi-dev openmpi-bin libarmadillo-dev libopenblas-openmp-dev
  libboost-serialization-dev libhwy-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libfmt-dev libxxhash-dev
  libopencv-imgproc-dev libpng-dev libjpeg-dev libtiff-dev libwebp-dev libdeflate-dev zlib1g-dev libutf8proc-dev libgtest-dev
  libgmock-dev libarchive-dev libpugixml-dev libyaml-cpp-dev libgif-dev)
# shellcheck disable=SC2034
python_packages=(python3-dev python3-venv)
# shellcheck disable=SC2034
test_packages=("${python_packages[@]}" python3-pytest python3-pytest-xdist python3-pil python3-pip git file)
# The tests that need these are skipped without them.
# shellcheck disable=SC2034
optional_test_packages=(chromium slurmctld slurmd slurmdbd slurm-client munge iproute2 mariadb-server-core
  mariadb-client-core mpich libopenblas0-serial dpkg-dev libpangocairo-1.0-0 fonts-dejavu-core)

export HFM_PYTHON=/usr/bin/python3
cmake_options=()

# Fails if some of the packages are missing and cannot be installed.
install_debian_packages() {
  command -v apt-get >/dev/null || return 1
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes the environment of cluster/environment.yml inside the checkout, and puts its tools first.
use_conda() {
  local tool prefix=$PWD/.environment
  if ! cmp -s cluster/environment.yml "$prefix/environment.yml"; then
    tool=$(command -v micromamba mamba conda | head -n 1)
    [[ -n $tool ]] || return 1
    echo "Making a conda-forge environment in $prefix" >&2
    rm -rf "$prefix" build/CMakeCache.txt
    "$tool" env create --yes --quiet --prefix "$prefix" --file cluster/environment.yml >&2 || return 1
    cp cluster/environment.yml "$prefix/environment.yml"
  fi
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
  export CC=$prefix/bin/gcc CXX=$prefix/bin/g++ HFM_PYTHON=$prefix/bin/python
}

# Gets Debian's packages of these names, or else the conda environment. With neither, loaded modules may still do.
get_dependencies() {
  if [[ -d .environment ]] || ! install_debian_packages "$@"; then
    use_conda || HFM_PYTHON=python3
  fi
}

# Puts OpenVINO where build/bin/hfm looks for it. Its wheel depends on a telemetry package, which is left out.
install_pretrained() {
  [[ -d build/openvino ]] && return
  echo "Installing OpenVINO in build/openvino" >&2
  "$HFM_PYTHON" -m pip install --quiet --no-deps --no-compile --upgrade --target build/wheels "openvino>=2025" >&2
  mv build/wheels/openvino build/openvino
  rm -r build/wheels
}

# Gives the tests a Python with tests/requirements.txt, inside the checkout, and names it in HFM_PYTHON.
get_test_python() {
  [[ -x build/test-python/bin/pip ]] || "$HFM_PYTHON" -m venv --system-site-packages build/test-python
  HFM_PYTHON=$PWD/build/test-python/bin/python
  "$HFM_PYTHON" -m pip install --quiet --disable-pip-version-check -r tests/requirements.txt
}

# Builds these targets in build/. Each folder is compiled as one unit, which takes a third of the time.
build() {
  local options=("${cmake_options[@]}")
  if [[ ! -f build/CMakeCache.txt ]]; then
    options+=(-DCMAKE_UNITY_BUILD=ON)
    if command -v ninja >/dev/null; then options+=(-G Ninja); fi
  fi
  if ! cmake -B build "${options[@]}" --log-level=WARNING >&2; then
    rm -f build/CMakeCache.txt # It would hold on to this compiler.
    echo "hfm needs these packages, or modules with the same libraries: ${build_packages[*]}" >&2
    echo "Without root, install micromamba or conda and run this again. It then uses cluster/environment.yml." >&2
    return 1
  fi
  cmake --build build --parallel "$(nproc)" --target "$@" >&2
}

# Runs the tests of the library, and those in the further folders, on the build in the first.
run_tests() {
  ctest --test-dir "$1" --output-on-failure --parallel "$(nproc)"
  HFM_PROGRAM=$1/bin/hfm PYTHONPATH=$PWD/build/python \
    "$HFM_PYTHON" -m pytest "${@:2}" -q -rs --numprocesses 2 --dist loadfile --durations 10
}
