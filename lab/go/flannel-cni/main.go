// Stands in for Flannel's CNI plugin: hands a pod to the bridge plugin, with the subnets that flanneld leased.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

type object = map[string]any

const subnetFile = "/run/flannel/subnet.env"

func bridgeConfig(input []byte) ([]byte, error) {
	var given struct {
		Name, CNIVersion string
		Delegate         object
	}
	if err := json.Unmarshal(input, &given); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(subnetFile)
	if err != nil {
		return nil, err
	}
	lease := map[string]string{}
	for _, line := range strings.Fields(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		lease[key] = value
	}
	mtu, err := strconv.Atoi(lease["FLANNEL_MTU"])
	if err != nil {
		return nil, err
	}
	var ranges [][]object
	var routes []object
	for _, family := range []string{"FLANNEL_", "FLANNEL_IPV6_"} {
		if lease[family+"SUBNET"] == "" {
			continue
		}
		// flanneld writes the gateway's address, as in 10.244.1.1/24.
		_, subnet, err := net.ParseCIDR(lease[family+"SUBNET"])
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, []object{{"subnet": subnet.String()}})
		routes = append(routes, object{"dst": lease[family+"NETWORK"]})
	}
	config := object{
		"name": given.Name, "cniVersion": given.CNIVersion, "type": "bridge",
		"isGateway": true, "mtu": mtu, "ipMasq": lease["FLANNEL_IPMASQ"] != "true",
		"ipam": object{"type": "host-local", "ranges": ranges, "routes": routes},
	}
	maps.Copy(config, given.Delegate)
	return json.Marshal(config)
}

func bridge(config []byte) error {
	command := exec.Command(filepath.Join(filepath.Dir(os.Args[0]), "bridge"))
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(config), os.Stdout, os.Stderr
	return command.Run()
}

func run() error {
	var input json.RawMessage
	// After a reboot the subnet file is gone, so DEL needs the configuration that ADD used.
	saved := filepath.Join("/var/lib/cni/flannel", os.Getenv("CNI_CONTAINERID"))
	switch os.Getenv("CNI_COMMAND") {
	case "VERSION":
		_, err := fmt.Println(`{"cniVersion":"1.0.0","supportedVersions":["0.3.0","0.3.1","0.4.0","1.0.0"]}`)
		return err
	case "ADD":
		if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil {
			return err
		}
		config, err := bridgeConfig(input)
		if err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(saved), 0o700), os.WriteFile(saved, config, 0o600)); err != nil {
			return err
		}
		return bridge(config)
	case "DEL":
		config, err := os.ReadFile(saved)
		if os.IsNotExist(err) {
			return nil
		} else if err != nil {
			return err
		}
		if err := bridge(config); err != nil {
			return err
		}
		return os.Remove(saved)
	}
	return nil
}

func main() {
	err := run()
	if err == nil {
		return
	}
	// The bridge plugin has already printed its own error.
	if _, delegated := err.(*exec.ExitError); !delegated {
		_ = json.NewEncoder(os.Stdout).Encode(object{"code": 999, "msg": err.Error()})
	}
	os.Exit(1)
}
