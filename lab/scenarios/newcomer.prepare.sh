#!/bin/bash
# Installs the package into $LAB_PREPARED in both ways, while npm's registry can still be reached.
set -euo pipefail

command -v tmux >/dev/null || {
  echo 'This scenario needs tmux.' >&2
  exit 1
}

# A repository of the tree as it is now, committed or not.
source=$LAB_PREPARED/source
mkdir "$source"
tar --exclude=./.git --exclude=./node_modules --exclude=./dist -c . | tar -C "$source" -x
cd "$source"
git init -q
git add -A
git -c user.name=lab -c user.email=lab@lab.test commit -qm 'The working tree'

quiet=(--prefer-offline --no-audit --no-fund --loglevel=error)
npm install "${quiet[@]}" --global --install-links --prefix "$LAB_PREPARED/from-git" "git+file://$source"

npm ci "${quiet[@]}" --ignore-scripts
npm pack "${quiet[@]}" --pack-destination "$LAB_PREPARED"
cd "$LAB_PREPARED"
npm install "${quiet[@]}" --global --prefix "$LAB_PREPARED/from-pack" ./overkube-*.tgz
rm -rf "$source"
