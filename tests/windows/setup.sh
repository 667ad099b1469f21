#!/usr/bin/env bash
# Put a Windows Python, with the grader's dependencies, and a Wine prefix into the directory $1.
# Needs micromamba and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
set -euo pipefail
script_directory=$(cd "$(dirname "$0")" && pwd)
micromamba create -q -y -p "$1/python" --platform win-64 -c conda-forge python=3.11 >/dev/null
python3 -m pip install -q --no-compile --target "$1/python/Lib/site-packages" \
    --platform win_amd64 --python-version 3.11 --only-binary=:all: "$script_directory/../..[course,wasm]"
WINEPREFIX="$1/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" \
    wine winecfg -v win10 </dev/null >/dev/null 2>&1
x86_64-w64-mingw32-gcc -O2 -shared "$script_directory/bcryptprimitives.c" -ladvapi32 \
    -o "$1/prefix/drive_c/windows/system32/bcryptprimitives.dll"
