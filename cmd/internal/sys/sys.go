// Package sys holds the file and process operations that differ between platforms or that
// must not follow a link. It knows nothing about handoffs.
package sys

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"github.com/gofrs/flock"
)

// ErrNotRegular reports a symlink, directory or device where a plain file belongs.
var ErrNotRegular = errors.New("it is a symlink or not a regular file")

// Open opens a regular file, with mode 0600 if it creates one. It neither follows a symlink
// nor hangs on a FIFO.
func Open(path string, flag int) (*os.File, fs.FileInfo, error) {
	f, err := openFile(path, flag|noFollow)
	if errors.Is(err, syscall.ELOOP) {
		return nil, nil, fmt.Errorf("%s: %w", path, ErrNotRegular)
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && (!info.Mode().IsRegular() || followed(path)) {
		err = fmt.Errorf("%s: %w", path, ErrNotRegular)
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, info, nil
}

// Read returns a regular file of at most limit bytes, and when it was modified.
func Read(path string, limit int64) (string, time.Time, error) {
	f, info, err := Open(path, os.O_RDONLY)
	if err != nil {
		return "", time.Time{}, err
	}
	defer f.Close()
	if info.Size() > limit {
		return "", time.Time{}, TooLarge(path, limit)
	}
	data := make([]byte, info.Size())
	n, err := io.ReadFull(f, data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // it shrank meanwhile
	}
	// Nothing else holds data, and a copy would touch as many fresh pages again.
	return unsafe.String(unsafe.SliceData(data), n), info.ModTime().UTC(), err
}

// TooLarge is the error for input past a stated limit.
func TooLarge(name string, limit int64) error {
	if limit >= 1<<20 {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
}

// Exists reports whether anything, even a dangling link, has this name.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Size returns the size of a regular file, or 0.
func Size(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// MakeDirs creates a directory and its parents, for the owner alone.
func MakeDirs(dir string) error { return os.MkdirAll(dir, 0o700) }

// Sweep deletes the matching files of a directory that were last changed before a time.
// It is a best effort: what stays is tried again next time.
func Sweep(dir string, before time.Time, match func(name string) bool) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if !file.Type().IsRegular() || !match(file.Name()) {
			continue
		}
		if info, err := file.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// Same reports whether two paths lead to one file, however each is spelled.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Swap puts data at path in one step, creating its directory. Unlike Replace it does not wait
// for the disk, so it suits only what can be made again.
func Swap(path string, data []byte) error {
	temporary := path + ".new" + strconv.Itoa(os.Getpid())
	err := os.WriteFile(temporary, data, 0o600)
	if errors.Is(err, fs.ErrNotExist) && MakeDirs(filepath.Dir(path)) == nil {
		err = os.WriteFile(temporary, data, 0o600)
	}
	if err == nil {
		err = moveOver(temporary, path, data)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may never have been made
	}
	return err
}

// IsDir reports whether path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// NotDir reports whether err means that a file stands where a directory belongs.
func NotDir(err error) bool { return errors.Is(err, syscall.ENOTDIR) }

// Forbidden reports whether err means that we may not write there, as opposed to a fault that may pass.
func Forbidden(err error) bool {
	readOnly := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	linkInTheWay := errors.Is(err, ErrNotRegular) || errors.Is(err, syscall.ELOOP)
	return readOnly || linkInTheWay || errors.Is(err, ErrNoLocks)
}

// ErrBusy reports a lock that another process held for the whole wait.
var ErrBusy = errors.New("another handoff tool still holds the lock")

// ErrNoLocks reports a file system without them.
var ErrNoLocks = errors.New("its file system has no file locks; on NFS, mount it with locking, or set CLAUDE_CONFIG_DIR to a local disk")

// ShortWait suits a lock that is only ever held for one small write.
const ShortWait = 300 * time.Millisecond

// Lock takes an exclusive lock that dies with this process. The file must never be deleted.
func Lock(path string, wait time.Duration) (unlock func(), err error) {
	return takeLock(path, os.O_CREATE|os.O_RDONLY|noFollow, wait)
}

func takeLock(path string, flag int, wait time.Duration) (unlock func(), err error) {
	lock := flock.New(path, flock.SetFlag(flag))
	held, err := lock.TryLock()
	if !held && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		defer cancel()
		if held, err = lock.TryLockContext(ctx, 5*time.Millisecond); !held && ctx.Err() != nil {
			err = fmt.Errorf("%w %s; try again", ErrBusy, path)
		}
	}
	if err != nil {
		return nil, explainLock(path, err)
	}
	return func() { _ = lock.Unlock() }, nil // exiting releases it in any case
}

func explainLock(path string, err error) error {
	if errors.Is(err, syscall.ENOLCK) || errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%s cannot be locked: %w", path, ErrNoLocks)
	}
	return err
}

// ReadNamed reads a file that the user named, which may well be a link or a pipe; "-" is stdin.
func ReadNamed(name string, limit int64) (content string, modified time.Time, err error) {
	f := os.Stdin
	modified = time.Now().UTC()
	if name == "-" {
		name = "stdin"
	} else {
		if f, err = os.Open(name); err != nil {
			return "", modified, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil {
			modified = info.ModTime().UTC()
		}
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		return "", modified, TooLarge(name, limit)
	}
	return string(data), modified, err
}

// Head returns the first n bytes of a file, or as many as can be read.
func Head(path string, n int) []byte {
	file, err := OpenAny(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		n = int(min(int64(n), info.Size()))
	}
	head := make([]byte, n)
	n, _ = io.ReadFull(file, head)
	return head[:n]
}

// Modified returns when a file was last changed, or the zero time.
func Modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime().UTC()
	}
	return time.Time{}
}

// Stamp changes whenever a file does. It is empty if there is none.
func Stamp(path string) string {
	if info, err := os.Lstat(path); err == nil {
		return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
	}
	return ""
}

// Names lists a directory, in order. One that cannot be read holds nothing.
func Names(dir string) []string {
	file, err := OpenAny(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	slices.Sort(names)
	return names
}

// OpenAny opens a file that is not ours, which may well be reached through a link.
func OpenAny(path string) (*os.File, error) { return openFile(path, os.O_RDONLY|noWait) }
