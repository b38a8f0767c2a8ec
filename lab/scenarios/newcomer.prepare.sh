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
mkdir "$LAB_PREPARED/from-git"
cd "$LAB_PREPARED/from-git"
echo '{}' >package.json
npm install "${quiet[@]}" "git+file://$source"

# Given a git URL and --global together, npm builds into the folder that it is still filling, and sometimes fails.
cd "$LAB_PREPARED"
npm install "${quiet[@]}" --global --prefix "$LAB_PREPARED/from-pack" "$(npm pack --silent "git+file://$source")"
rm -rf "$source"
