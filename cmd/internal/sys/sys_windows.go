package sys

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/windows"
)

const noFollow = 0

// HasModes says whether permission bits mean anything here.
const HasModes = false

func followed(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || !info.Mode().IsRegular()
}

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
	err = os.Rename(f.Name(), path)
	// A running program cannot be overwritten, but it can be moved aside.
	if err != nil && filepath.Ext(path) == ".exe" && os.Rename(path, path+".old") == nil {
		return os.Rename(f.Name(), path)
	}
	return err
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

// ProcessStart identifies the run of a live process, so that a reused pid is not mistaken for it.
// It is empty if the process is gone.
func ProcessStart(pid int) string {
	const stillActive = 259
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return ""
	}
	defer windows.CloseHandle(process)
	var code uint32
	var created, exited, kernel, user windows.Filetime
	if windows.GetExitCodeProcess(process, &code) != nil || code != stillActive ||
		windows.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return ""
	}
	return strconv.FormatInt(created.Nanoseconds(), 10)
}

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
