package sys

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const noWait, noFollow = 0, 0

// HasModes says whether permission bits mean anything here.
const HasModes = false

func followed(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || !info.Mode().IsRegular()
}

func openFile(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o600) }

// Replace puts data at path by way of a temporary file in tempDir. renameio does not build here.
func Replace(path, tempDir string, data []byte, _ fs.FileMode) error {
	f, err := os.CreateTemp(tempDir, "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if filepath.Ext(path) == ".exe" {
		_ = Remove(path) // if it is still there, the move says why
	}
	return moveOver(f.Name(), path, data)
}

// moveOver waits for a reader that has path open, which forbids a rename. If one stays, it writes in place.
func moveOver(temporary, path string, data []byte) (err error) {
	for range 25 {
		if err = os.Rename(temporary, path); err == nil || followed(path) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return errors.Join(os.WriteFile(path, data, 0o600), os.Remove(temporary))
}

// Remove deletes a file. A running program cannot be deleted, but it can be moved away.
func Remove(path string) error {
	err := os.Remove(path)
	if err == nil || filepath.Ext(path) != ".exe" || !Exists(path) {
		return err
	}
	aside := filepath.Join(os.TempDir(), filepath.Base(path)+"."+strconv.Itoa(os.Getpid())+".old")
	if os.Rename(path, aside) == nil {
		return nil
	}
	return os.Rename(path, path+".old")
}

// ReplaceLink makes path a symlink to target.
func ReplaceLink(target, path string) error {
	if err := os.Symlink(target, path+".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// KillWithChildren leaves cmd to be killed alone.
func KillWithChildren(*exec.Cmd) {}

// ReadWithin reads from f, or fails with os.ErrDeadlineExceeded after wait of silence.
func ReadWithin(f *os.File, buf []byte, wait time.Duration) (int, error) {
	var n int
	done := make(chan error, 1)
	private := make([]byte, min(len(buf), 64<<10)) // the read may outlive this call
	go func() {
		var err error
		n, err = f.Read(private)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(buf, private[:n]), err
	case <-time.After(wait):
		return 0, os.ErrDeadlineExceeded
	}
}

// Writable leaves it to the write itself to fail.
func Writable(string) error { return nil }

// LockDir is Lock for a directory, which Windows cannot lock itself.
func LockDir(dir string, wait time.Duration) (unlock func(), err error) {
	return Lock(filepath.Join(dir, ".handoff.lock"), wait)
}

// Detach lets cmd outlive us, with no console that anyone sees.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
