#!/bin/sh
# Fails if `make generate` changes a file. It compares contents, so uncommitted work does not trip it.
set -eu
cd "$(dirname "$0")/.."

before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
cp -R api config docs "$before"

make --no-print-directory generate
for dir in api config docs; do
	if ! diff -ru "$before/$dir" "$dir"; then
		echo "Generated files were out of date. Commit what 'make generate' has now written." >&2
		exit 1
	fi
done
