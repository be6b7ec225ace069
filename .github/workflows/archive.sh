#!/usr/bin/env bash
# Packs a binary with its completions, man page and licences as FOLDER/runblame-TARGET.tar.gz.
#
#   archive.sh BINARY TARGET FOLDER
set -euo pipefail

binary=$1 name=runblame-$2 folder=$3
repository=$(dirname "$0")/../..
[[ ! -e $binary.exe ]] || binary=$binary.exe

content=$folder/$name
mkdir -p "$content/completions" "$content/man"
cp "$binary" "$repository"/README.md "$repository"/LICENSE-* "$content/"
"$binary" man >"$content/man/runblame.1"
"$binary" completions bash >"$content/completions/runblame.bash"
"$binary" completions zsh >"$content/completions/_runblame"
"$binary" completions fish >"$content/completions/runblame.fish"
"$binary" completions powershell >"$content/completions/_runblame.ps1"
tar -czf "$content.tar.gz" -C "$folder" "$name"
rm -r "$content"
