#!/bin/sh
# Usage: install.sh FOLDER PIP_ARGUMENT...
# Makes a virtual environment in FOLDER, with Python 3.14 or later, and installs into it.
set -eu
venv=$1
shift
here=$(dirname "$0")

supported() {
    "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 14))' 2>/dev/null
}

for python in "$venv/bin/python" ${PYTHON:-python3 python3.14 python3.15} ""; do
    [ -z "$python" ] || supported "$python" && break
done
if [ -z "$python" ]; then
    version=$(cat "$here/.python-version")
    echo "Fetching Python $version with uv." >&2
    if ! uv=$(command -v uv); then
        tools=$(mktemp -d)
        trap 'rm -rf "$tools"' EXIT
        python3 -m venv "$tools" && "$tools/bin/pip" install --quiet uv
        uv=$tools/bin/uv
    fi
    "$uv" venv --quiet --clear --seed --python "$version" "$venv"
elif [ "$python" != "$venv/bin/python" ]; then
    "$python" -m venv --clear "$venv"
fi

# uv, if it is there, is several times faster.
install() {
    set -- --quiet --constraint "${CONSTRAINTS:-$here/constraints.txt}" "$@"
    if command -v uv >/dev/null; then
        uv pip install --python "$venv/bin/python" "$@"
    else
        "$venv/bin/python" -m pip install --disable-pip-version-check "$@"
    fi
}

# PyPI's torch for Linux brings 3 GB of CUDA, which hmg never uses.
if [ "$(uname)" = Linux ]; then
    (
        export PIP_RETRIES=0 UV_HTTP_RETRIES=0
        install --no-deps --index-url https://download.pytorch.org/whl/cpu torch 2>/dev/null
    ) || echo "PyTorch's own index cannot be reached, so torch comes from the usual one." >&2
fi
install "$@"
