//go:build unix

package sys

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	// noWait keeps the opening of a FIFO from hanging.
	noWait   = syscall.O_NONBLOCK
	noFollow = syscall.O_NOFOLLOW | noWait
)

// HasModes says whether permission bits mean anything here.
const HasModes = true

func followed(string) bool { return false }

// openFile keeps the file from Go's poller, which is of no use for one on a disk, and slow to start.
func openFile(path string, flag int) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flag|syscall.O_CLOEXEC, 0o600)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		_, _ = unix.FcntlInt(uintptr(fd), syscall.F_SETFL, flag&^noWait) // or it is polled after all
		return os.NewFile(uintptr(fd), path), nil
	}
}

// Replace puts data at path in one step, by way of a temporary file in tempDir.
// A symlink at path is replaced, not followed.
func Replace(path, tempDir string, data []byte, mode fs.FileMode) error {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(tempDir), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // It does nothing once the file is in place.
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// ReplaceLink makes path a symlink to target in one step.
func ReplaceLink(target, path string) error { return renameio.Symlink(target, path) }

// KillWithChildren makes the end of cmd's context end whatever cmd started, too.
func KillWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// ReadWithin reads from f, or fails with os.ErrDeadlineExceeded after wait of silence.
// Unlike a goroutine and a timer, it starts no thread.
func ReadWithin(f *os.File, buf []byte, wait time.Duration) (int, error) {
	fds := []unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}
	for {
		ready, err := unix.Poll(fds, int(wait.Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && ready == 0:
			return 0, os.ErrDeadlineExceeded
		default:
			return f.Read(buf)
		}
	}
}

// Writable fails if files cannot be created in dir.
func Writable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return &fs.PathError{Op: "write", Path: dir, Err: err}
	}
	return nil
}

// LockDir is Lock for a directory that is not ours to leave a lock file in.
func LockDir(dir string, wait time.Duration) (unlock func(), err error) {
	return takeLock(dir, os.O_RDONLY, wait)
}

// Remove deletes a file, even a program that is running.
func Remove(path string) error { return os.Remove(path) }

func moveOver(temporary, path string, _ []byte) error { return os.Rename(temporary, path) }

// Detach gives cmd a session of its own: it outlives us, and has no terminal.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
