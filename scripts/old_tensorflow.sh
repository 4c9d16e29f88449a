#!/usr/bin/env bash
# old_tensorflow.sh VERSION FOLDER: makes an environment with that TensorFlow and nothing of tfdoctor.
set -euo pipefail
version=$1 folder=$2

case $version in
  1.15) python=3.7 packages=(tensorflow==1.15.5 'protobuf<3.21') ;;
  2.4) python=3.8 packages=(tensorflow-cpu==2.4.4 'protobuf<3.21') ;;
  2.10) python=3.10 packages=(tensorflow-cpu==2.10.1 'numpy<2') ;;
  2.13) python=3.11 packages=(tensorflow-cpu==2.13.1) ;;
  2.15) python=3.11 packages=(tensorflow-cpu==2.15.1) ;;
  2.16) python=3.11 packages=(tensorflow-cpu==2.16.2 keras==3.3.3) ;;
  2.19) python=3.12 packages=(tensorflow-cpu==2.19.1) ;;
  cpu) python=3.13 packages=(tensorflow-cpu) ;;
  *) echo "no recipe for TensorFlow $version" >&2; exit 2 ;;
esac

rm -rf "$folder"
for candidate in "python$python" "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$python".*/bin/python; do
  if "$candidate" -m venv "$folder" 2>/dev/null; then break; fi
  rm -rf "$folder"
done
if [[ ! -d $folder ]]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "TensorFlow $version needs Python $python: install it with pyenv, or install micromamba" >&2
    exit 2
  }
  "$conda" create -q -y -p "$(realpath -m "$folder")" -c conda-forge "python=$python" pip
fi
"$folder/bin/python" -m pip install -q --upgrade pip
"$folder/bin/python" -m pip install -q "${packages[@]}"
