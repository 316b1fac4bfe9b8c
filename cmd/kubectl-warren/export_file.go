package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// output is a file that appears whole or not at all, or else standard output. Only its owner may read it.
type output struct {
	*bufio.Writer
	path      string
	overwrite bool
	// partial is nil for standard output.
	partial *os.File
}

func createOutput(path string, overwrite bool) (*output, error) {
	const bufferBytes = 256 << 10
	if path == standardStream {
		return &output{Writer: bufio.NewWriterSize(os.Stdout, bufferBytes)}, nil
	}
	switch existing, err := os.Lstat(path); {
	case path == "":
		return nil, errors.New("give --filename the name of a file, or - for standard output")
	case err == nil && !existing.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file: name one, or - for standard output", path)
	case err == nil && !overwrite:
		return nil, errExists(path)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".warren-export-*.partial")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return &output{bufio.NewWriterSize(partial, bufferBytes), path, overwrite, partial}, nil
}

func errExists(path string) error {
	return fmt.Errorf("%s exists: name another file, or add --overwrite", path)
}

// commit puts the data on the disk, and then gives it its name.
func (o *output) commit() error {
	if o.partial == nil {
		return o.Flush()
	}
	if err := cmp.Or(o.Flush(), o.partial.Sync(), o.partial.Close()); err != nil {
		return err
	}
	if !o.overwrite {
		// The name may have been taken while the export ran.
		claim, err := os.OpenFile(o.path, os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return errExists(o.path)
		} else if err != nil {
			return err
		}
		claim.Close()
	}
	return os.Rename(o.partial.Name(), o.path)
}

// abandon removes what was not committed.
func (o *output) abandon() {
	if o.partial != nil {
		o.partial.Close()
		os.Remove(o.partial.Name())
	}
}
