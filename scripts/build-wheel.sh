#!/usr/bin/env bash
# Builds a wheel that carries its own libraries and a one-node hfm command, and puts it in build/wheel.
# It serves the version of Python that PYTHON names (python3), on any Linux whose C library is as new as this one's.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/dependencies.sh

get_dependencies "${build_packages[@]}" "${python_packages[@]}"
work=build/wheel-work
rm -rf build/wheel "$work"/{tools,plain,libraries}
"${PYTHON:-python3}" -m venv "$work/tools"
export PATH=$PWD/$work/tools/bin:$PATH
pip install --quiet auditwheel patchelf
pip wheel --quiet --no-deps --wheel-dir "$work/plain" .

# Debian's OpenCV needs X11 through GLX. auditwheel takes X11 for granted under its own name, but servers lack it.
mkdir "$work/libraries"
if glx=$(/sbin/ldconfig -p | awk '$1 == "libGLX.so.0" && /x86-64|AArch64/ { print $NF; exit }') && [[ -n $glx ]]; then
  cp "$glx" "$work/libraries/libGLX.so.0"
  cp "$(dirname "$glx")/libX11.so.6" "$work/libraries/libX11-carried.so.6"
  patchelf --replace-needed libX11.so.6 libX11-carried.so.6 "$work/libraries/libGLX.so.0"
fi
LD_LIBRARY_PATH=$PWD/$work/libraries auditwheel repair --wheel-dir build/wheel "$work"/plain/*.whl 2>"$work/log" ||
  { cat "$work/log" >&2; exit 1; }
ls build/wheel/*.whl
