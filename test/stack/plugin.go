package stack

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// BuildPlugin builds the kubectl plugin as bin/kubectl-warren and returns that path.
// Parallel processes take turns, so all but the first find it up to date.
func BuildPlugin(ctx context.Context) (string, error) {
	binary := RepoPath("bin/kubectl-warren")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(binary + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	_, err := run(exec.CommandContext(ctx, "go", "-C", RepoPath("."), "build", "-buildvcs=false", "-o", binary, "./cmd/kubectl-warren"))
	return binary, err
}
