package e2e

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func unshare(cmd *exec.Cmd, id int, flags uintptr) {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | flags,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
	}
}

// confine makes permission bits apply to cmd even if the tests run as root.
func confine(cmd *exec.Cmd) {
	if os.Getuid() == 0 {
		unshare(cmd, 1000, 0)
	}
}

var canConfine = sync.OnceValue(func() bool {
	cmd := exec.Command("true")
	confine(cmd)
	return cmd.Run() == nil
})

// isolate gives cmd a network and mounts of its own.
func isolate(cmd *exec.Cmd) bool {
	unshare(cmd, 0, syscall.CLONE_NEWNET|syscall.CLONE_NEWNS)
	return true
}

// loopbackOnly brings the loopback up, and fails if any other interface is.
func loopbackOnly() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			err = errors.New("this is not a loopback-only namespace")
		}
	}
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
