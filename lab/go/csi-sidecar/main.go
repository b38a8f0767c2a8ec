// Stands in for the CSI sidecars, by the name that it is started under. The registrar announces the
// driver to kubelet, the liveness probe looks for the driver's socket, and the others only wait.
package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

const driver = "cinder.csi.openstack.org"

func option(name, fallback string) string {
	for _, argument := range os.Args[1:] {
		if value, found := strings.CutPrefix(argument, "--"+name+"="); found {
			return value
		}
	}
	return fallback
}

type registrar struct {
	registration.UnimplementedRegistrationServer
}

func (registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{
		Type: registration.CSIPlugin, Name: driver, SupportedVersions: []string{"1.0.0"},
		Endpoint: option("kubelet-registration-path", ""),
	}, nil
}

func (registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !status.PluginRegistered {
		log.Fatal(status.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}

func reachDriver() error {
	connection, err := net.Dial("unix", strings.TrimPrefix(option("csi-address", "/run/csi/socket"), "unix://"))
	if err != nil {
		return err
	}
	return connection.Close()
}

func register() error {
	for reachDriver() != nil {
		time.Sleep(time.Second)
	}
	path := filepath.Join(option("plugin-registration-path", "/registration"), driver+"-reg.sock")
	_ = os.Remove(path)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	registration.RegisterRegistrationServer(server, registrar{})
	return server.Serve(listener)
}

func probe(reply http.ResponseWriter, _ *http.Request) {
	if err := reachDriver(); err != nil {
		http.Error(reply, err.Error(), http.StatusInternalServerError)
	}
}

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	switch filepath.Base(os.Args[0]) {
	case "csi-node-driver-registrar":
		go func() { log.Fatal(register()) }()
	case "livenessprobe":
		address := option("http-endpoint", ":"+option("health-port", "9808"))
		go func() { log.Fatal(http.ListenAndServe(address, http.HandlerFunc(probe))) }()
	}
	<-stop
}
