#!/bin/sh
# Builds a release archive and a wheel for this computer, in dist/. It needs Rust and Python.
set -eu
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

rm -rf dist
python3 -m pip wheel --quiet --no-deps --wheel-dir dist .

# The wheel's build has made the program.
program=$target/release/fmubench
[ -f "$program.exe" ] && program=$program.exe
name=$("$program" --version | tr ' ' -)-$(rustc --print host-tuple)
mkdir "dist/$name"
cp -R "$program" README.md CONTRIBUTING.md LICENSE-APACHE LICENSE-MIT docs examples profiles "dist/$name"
"$program" man --out "dist/$name/man1" >/dev/null
tar -czf "dist/$name.tar.gz" -C dist "$name"
rm -r "dist/$name"
ls dist
